"""Searches the training settings, by the validation metrics, with Optuna."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from foldin.core.errors import InvalidInput
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import Dataset
from foldin.trainer.models.content import describe_items
from foldin.trainer.validation.metrics import Metrics
from foldin.trainer.validation.run import validation_run

Choice = dict[str, float]

_LISTS: dict[str, BaseDistribution] = {
    "picking_factors": IntDistribution(8, 256, log=True),
    "confidence": FloatDistribution(0.5, 50, log=True),
    "min_count": IntDistribution(1, 10, log=True),
}
_RATINGS: dict[str, BaseDistribution] = {
    "factors": IntDistribution(4, 96, log=True),
    "regularization": FloatDistribution(0.003, 0.3, log=True),
    "learning_rate": FloatDistribution(0.02, 0.5, log=True),
}
_RMSE_WEIGHT = 5  # 1% of RMSE is as hard to gain as 5% of NDCG


class Trial(NamedTuple):
    choice: Choice
    metrics: Metrics

    @property
    def objective(self) -> float:
        ndcg, rmse = self.metrics["ndcg"], self.metrics.get("rmse", 1)
        return math.log(ndcg + 1e-6) - _RMSE_WEIGHT * math.log(rmse + 1e-6)


class Tuning(NamedTuple):
    trials: int
    start: Trial
    best: Trial
    """Both measured on users whom the search did not measure. The start, if nothing beat it."""


def tune(
    dataset: Dataset, settings: TrainingSettings, seconds: float, report: Callable[[Trial], None]
) -> Tuning:
    content = describe_items(dataset.catalogue)
    space = _LISTS | (_RATINGS if len(dataset.ratings.entries) else {})

    def attempt(choice: Choice, seed: int) -> Trial:
        metrics = validation_run(
            dataset, settings.model_copy(update=choice | {"seed": seed}), content
        ).metrics
        if "ndcg" not in metrics:
            raise InvalidInput("there are too few records to compare settings: import more")
        return Trial(choice, metrics)

    deadline = time.monotonic() + seconds
    start = attempt({name: getattr(settings, name) for name in space}, settings.seed + 1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    trials: list[Trial] = []
    took = 0.0
    while not trials or time.monotonic() + 2 * took < deadline:  # one more, and the check below
        began, asked = time.monotonic(), study.ask(space)
        trials.append(attempt(_rounded(asked.params), settings.seed))
        study.tell(asked, trials[-1].objective)
        report(trials[-1])
        took = time.monotonic() - began

    # The best of many trials is biased upwards, so it must win again on other users.
    found = attempt(max(trials, key=lambda trial: trial.objective).choice, settings.seed + 1)
    return Tuning(len(trials), start, max(start, found, key=lambda trial: trial.objective))


def _rounded(choice: Choice) -> Choice:
    return {k: v if isinstance(v, int) else float(f"{v:.2g}") for k, v in choice.items()}
