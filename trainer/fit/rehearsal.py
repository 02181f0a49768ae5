"""A trial run before each training: fit on the past, then meet what was held out.

The ranker, the calibration and the metrics all need records that the heads have not seen.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from core.arrays import Floats
from core.model.calibration import TERMS, UNCALIBRATED
from core.model.content import ContentHead
from core.model.ranker import Ranker
from core.model.rating import RatingHead
from core.ranking.strategies import DEFAULT_RANKER
from core.settings import TrainingSettings
from trainer.dataset import Dataset
from trainer.evaluation.holdout import Holdout, ends_of_histories, newest_records
from trainer.evaluation.metrics import Metrics, mean_by_user, ndcg, root_mean_square
from trainer.evaluation.replay import Case, Rated, Replay, advanced
from trainer.fit.heads import fit_heads
from trainer.fit.ranker.examples import Example, K, example_of
from trainer.fit.ranker.network import fit_ranker

_MAX_RECORDS = 1_500_000
_NEWEST, _NEWEST_SHARE = 5_000, 1 / 15
_USERS, _LAST_SHARE = 2_000, 0.2
_NEWCOMERS, _NEWCOMER_SHARE = 200, 0.05
_FIRST_STEPS, _AHEAD = (0, 1, 2, 3, 5, 10), 3
_NEWEST_WEIGHT, _NEWCOMER_WEIGHT = 1.5, 0.1  # beside the latest records of other users
_MEASURED_EVERY = 4  # users: these are kept from the ranker that is measured
_REPEAT_SHARE = 0.02
_CALIBRATION_RIDGE, _CALIBRATION_VOICE = 60, 30


class Rehearsal(NamedTuple):
    ranker: Ranker | None
    calibration: Floats
    metrics: Metrics


@threadpool_limits.wrap(1)
def rehearse(dataset: Dataset, settings: TrainingSettings, content: ContentHead) -> Rehearsal:
    holdout = _hold_out(dataset, np.random.default_rng(settings.seed))
    replay = Replay(fit_heads(holdout.past, settings, content).model, holdout)
    with_repeats = _has_repeats(holdout.dataset)
    hidden = list(replay.hidden())
    latest = [case for case in hidden if len(case.user.history)]
    first_steps = [
        advanced(case, steps, _AHEAD)
        for case in hidden
        for steps in _FIRST_STEPS
        if not len(case.user.history) and steps < len(case.future)
    ]

    rated: list[Rated] = []

    def examples(cases: Iterable[Case], total: int) -> list[Example]:
        found = []
        for case in tqdm(cases, "Rehearsing", total, leave=False, unit="list", disable=None):
            if ratings := replay.rated(case):
                rated.append(ratings)
            if example := example_of(replay, case, with_repeats=with_repeats):
                found.append(example)
        return found

    groups = [
        (_NEWCOMER_WEIGHT, examples(first_steps, len(first_steps))),
        (1.0, examples(latest, len(latest))),
        (
            _NEWEST_WEIGHT,
            examples(replay.newest(), len(holdout.newest)),
        ),  # last, as it moves time on
    ]
    return Rehearsal(
        ranker=fit_ranker(groups, settings.seed),
        calibration=_fit_calibration(replay.model.rating, rated),
        metrics=_rating_metrics(rated) | _list_metrics(groups, settings.seed),
    )


def _hold_out(dataset: Dataset, random: np.random.Generator) -> Holdout:
    """The newest records; some other users' latest; and a few users whole, as newcomers."""
    lengths = dataset.histories.lengths
    if len(dataset.records) > _MAX_RECORDS:
        sampled = random.random(len(lengths)) < _MAX_RECORDS / len(dataset.records)
        dataset, lengths = dataset.keeping(np.repeat(sampled, lengths)), lengths * sampled
    newest = newest_records(dataset, min(_NEWEST, int(len(dataset.records) * _NEWEST_SHARE)))
    free = lengths >= 2
    free[np.searchsorted(dataset.histories.offsets, newest, side="right") - 1] = False
    users = random.permutation(np.flatnonzero(free))
    newcomers, others = np.split(users, [min(_NEWCOMERS, int(len(users) * _NEWCOMER_SHARE))])
    others = others[lengths[others] * _LAST_SHARE >= 1][:_USERS]
    hidden = ends_of_histories(dataset, newcomers, 1) | ends_of_histories(
        dataset, others, _LAST_SHARE
    )
    return Holdout(dataset, newest, hidden)


def _has_repeats(dataset: Dataset) -> bool:
    """Whether users come back to items that they have seen, as a grocer's do."""
    types, records = dataset.types, dataset.records
    picks = dataset.histories.keeping(np.isin(records["kind"], types.kinds[types.seen]))
    pairs = np.sort(picks.owners().astype(np.int64) << 32 | picks.entries["item"])
    return bool(np.count_nonzero(pairs[1:] == pairs[:-1]) > _REPEAT_SHARE * len(records))


def _fit_calibration(head: RatingHead | None, rated: list[Rated]) -> Floats:
    """A ridge regression of the errors. No user outweighs a few dozen ratings."""
    if head is None or not rated:
        return UNCALIBRATED
    gram, pull = _CALIBRATION_RIDGE * np.eye(TERMS), np.zeros(TERMS)
    for ratings, (linear, terms), _, _ in rated:
        weight = min(1, _CALIBRATION_VOICE / len(ratings))
        gram += weight * terms.T @ terms
        pull += weight * (head.scale.standardise(ratings) - linear) @ terms
    return np.linalg.solve(gram, pull).astype(np.float32)


def _rating_metrics(rated: list[Rated]) -> Metrics:
    """Before calibration, which has seen these ratings."""
    if not rated:
        return {}
    rmse, error = root_mean_square(np.concatenate([each.errors for each in rated]))
    baseline, _ = root_mean_square(np.concatenate([each.baseline_errors for each in rated]))
    return {"rmse": rmse, "rmse_error": error, "baseline_rmse": baseline}


def _list_metrics(groups: list[tuple[float, list[Example]]], seed: int) -> Metrics:
    taught = [(w, [each for each in group if each.user % _MEASURED_EVERY]) for w, group in groups]
    ranker = fit_ranker(taught, seed) or DEFAULT_RANKER
    measured = [
        example
        for example in chain.from_iterable(group for _, group in groups)
        if example.user % _MEASURED_EVERY == 0 and example.unseen_picks
    ]
    if not measured:
        return {}

    def score(example: Example) -> float:
        order = np.argsort(-ranker.logits(example.signals[~example.seen].T), kind="stable")
        return ndcg(example.picked[~example.seen][order], example.unseen_picks, K)

    users = [example.user for example in measured]
    own, error = mean_by_user(users, [score(example) for example in measured])
    baseline, _ = mean_by_user(users, [example.popular_ndcg for example in measured])
    return {"ndcg": own, "ndcg_error": error, "baseline_ndcg": baseline}
