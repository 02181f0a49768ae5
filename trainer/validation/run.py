"""A validation run: fit the components without some records, and then replay those.

The ranker, the calibration and the metrics all need records that the components have not seen.
"""

from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from foldin.core.model.calibration import UNCALIBRATED
from foldin.core.model.content import Content
from foldin.core.numeric.arrays import Floats, joined
from foldin.core.ranking.signals import DEFAULT_RANKER
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import Dataset
from foldin.trainer.data.sweep import with_one_blas_thread
from foldin.trainer.models.components import fit_components
from foldin.trainer.ranker.examples import Example, ExampleGroup
from foldin.trainer.ranker.network import fit_ranker
from foldin.trainer.validation.calibration import fit_calibration
from foldin.trainer.validation.examples import example_of, ndcg_under
from foldin.trainer.validation.metrics import Metrics, mean_by_user, root_mean_square
from foldin.trainer.validation.replay import Rated, Replay, case_weights
from foldin.trainer.validation.slices import (
    has_repeats,
    hold_out,
    sample_of,
    slices_of,
    without_bots,
)

_MEASURED_EVERY = 4
"""One user in this many is measured, by a ranker that has learned from the others alone."""


class ValidationRun(NamedTuple):
    groups: list[ExampleGroup]
    calibration: Floats
    metrics: Metrics


@with_one_blas_thread
def validation_run(dataset: Dataset, settings: TrainingSettings, content: Content) -> ValidationRun:
    """Hold out, fit and replay. Returns the ranker's examples, the calibration and the metrics."""
    random = np.random.default_rng(settings.seed)
    sample = without_bots(sample_of(dataset, random))
    with_repeats = has_repeats(sample)
    holdout = hold_out(sample, random, with_repeats=with_repeats)
    replay = Replay(fit_components(holdout.past, settings, content).model, holdout)

    groups, rated = list[ExampleGroup](), list[Rated]()
    for weight, cases, size, is_typical in slices_of(replay, with_repeats=with_repeats):
        groups.append(ExampleGroup(weight, [], is_typical))
        for case in tqdm(cases, "Validating", size, leave=False, unit="list", disable=None):
            if example := example_of(replay, case, with_repeats=with_repeats):
                groups[-1].examples.append(example)
            if is_typical and (ratings := replay.rated(case)):
                rated.append(ratings)

    svd = replay.model.bias_svd
    return ValidationRun(
        groups,
        calibration=fit_calibration(svd.scale, rated) if svd and rated else UNCALIBRATED,
        metrics=_rating_metrics(rated) | _list_metrics(groups, settings.seed),
    )


def _rating_metrics(rated: list[Rated]) -> Metrics:
    """The RMSE before calibration, since calibration is fitted to these same ratings."""
    if not rated:
        return {}
    lengths = [len(each.ratings) for each in rated]
    users = np.repeat([each.user for each in rated], lengths)
    weights = np.repeat(case_weights(rated), lengths)
    rmse, error = root_mean_square(users, joined([each.errors for each in rated]), weights)
    baseline, _ = root_mean_square(users, joined([each.baseline_errors for each in rated]), weights)
    return {"rmse": rmse, "rmse_error": error, "baseline_rmse": baseline}


def _list_metrics(groups: list[ExampleGroup], seed: int) -> Metrics:
    """NDCG beside popularity's, on some users, under a ranker fitted to the other users."""

    def is_measured(example: Example) -> bool:
        return (example.user + seed) % _MEASURED_EVERY == 0

    measured = [
        example
        for group in groups
        if group.is_typical
        for example in group.examples
        if is_measured(example) and example.unseen_liked
    ]
    if not measured:
        return {}
    for_training = [
        ExampleGroup(weight, [example for example in examples if not is_measured(example)])
        for weight, examples, _ in groups
    ]
    ranker = fit_ranker(for_training, seed, effort=0.4) or DEFAULT_RANKER
    users = [example.user for example in measured]
    scores = np.array([(ndcg_under(each, ranker), each.popular_ndcg) for each in measured]).T
    (own, _), (baseline, _) = (mean_by_user(users, list(each)) for each in scores)
    _, error = mean_by_user(users, list(scores[0] - scores[1]))  # of the lead, user by user
    return {"ndcg": own, "ndcg_error": error, "baseline_ndcg": baseline}
