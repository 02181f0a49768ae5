"""A trial run before each training: fit on the past, then meet what was held out.

The ranker must learn from picks that the heads have not seen, and so must the metrics.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from core.model.content import ContentHead
from core.model.ranker import Ranker
from core.ranking.strategies import DEFAULT_RANKER
from core.settings import TrainingSettings
from trainer.dataset import Dataset
from trainer.evaluation.baselines import BiasOnly
from trainer.evaluation.holdout import Holdout, ends_of_histories, newest_records
from trainer.evaluation.metrics import Metrics, mean_by_user, ndcg, root_mean_square
from trainer.evaluation.replay import Case, Replay, advanced
from trainer.fit.heads import fit_heads
from trainer.fit.ranker.examples import K, Example, example_of
from trainer.fit.ranker.network import fit_ranker

_MAX_RECORDS = 1_500_000
_NEWEST, _NEWEST_SHARE = 5_000, 1 / 15
_USERS, _LAST_SHARE = 2_000, 0.2
_NEWCOMERS, _NEWCOMER_SHARE = 200, 0.05
_FIRST_STEPS, _AHEAD = (0, 1, 2, 3, 5, 10), 3
_NEWCOMER_WEIGHT = 0.1
_MEASURED_EVERY = 4  # users: these are kept from the ranker that is measured
_REPEAT_SHARE = 0.02


class Rehearsal(NamedTuple):
    ranker: Ranker | None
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

    def examples(cases: Iterator[Case] | list[Case], total: int) -> list[Example]:
        bar = tqdm(cases, "Rehearsing", total, leave=False, unit="list", disable=None)
        return [
            each for case in bar if (each := example_of(replay, case, with_repeats=with_repeats))
        ]

    metrics = _rating_metrics(replay, latest)
    groups = [
        (_NEWCOMER_WEIGHT, examples(first_steps, len(first_steps))),
        (1.0, examples(latest, len(latest))),
        (1.0, examples(replay.newest(), len(holdout.newest))),  # last, as it moves time on
    ]
    metrics |= _list_metrics(groups, settings.seed)
    return Rehearsal(fit_ranker(groups, settings.seed), metrics)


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


def _rating_metrics(replay: Replay, cases: list[Case]) -> Metrics:
    if replay.model.rating is None:
        return {}
    baseline = BiasOnly(replay.holdout.past, replay.model.rating.scale)
    errors = [replay.rating_errors(case, baseline) for case in cases]
    own, base = np.concatenate([np.zeros((2, 0)), *errors], axis=1)
    if not len(own):
        return {}
    rmse, error = root_mean_square(own)
    return {"rmse": rmse, "rmse_error": error, "baseline_rmse": root_mean_square(base)[0]}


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
