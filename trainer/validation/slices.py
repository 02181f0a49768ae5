"""The slices of data that validation holds out, and the weight of each for the ranker.

The newest records show what is wanted now, but come from few users where histories are long. Other
users' latest records show many tastes. Newcomers, held out whole, show short histories.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from foldin.core.data.interests import SESSION_GAP
from foldin.core.numeric.arrays import Longs, Mask
from foldin.trainer.data.dataset import Dataset
from foldin.trainer.validation.holdout import Holdout, ends_of_histories, newest_records
from foldin.trainer.validation.replay import Case, Replay, advanced

_MAX_RECORDS = 1_500_000
_NEWEST, _NEWEST_SHARE, _NEWEST_WEIGHT = 5_000, 1 / 15, 2.5
_USERS, _LAST_SHARE, _LAST_WEIGHT = 2_000, 0.2, 0.5
_NEWCOMERS, _NEWCOMER_SHARE = 200, 0.1
_FIRST_STEPS, _AHEAD = (0, 1, 2, 3, 5, 10), 100
_NEWCOMER_WEIGHT, _ENOUGH_NEWCOMERS = 3, 50
_REPEAT_SHARE = 0.02
_LONGEST_HISTORY = 10_000
"""Each case folds its user's whole history in, so longer ones would be slow to replay."""
_CROWD = 10
"""With fewer users than this, one of them may well have most of the records."""


class HoldoutSlice(NamedTuple):
    """One kind of held-out case."""

    weight: float
    cases: Iterable[Case]
    size: int
    is_typical: bool = True
    """False where it uses the same records several times, which would skew the metrics."""


def has_repeats(dataset: Dataset) -> bool:
    """Whether users come back to items that they have seen, as a grocer's do."""
    types, records = dataset.types, dataset.records
    seen = dataset.histories.keeping(np.isin(records["kind"], types.kinds[types.seen]))
    pairs = np.sort(seen.owners().astype(np.int64) << 32 | seen.entries["item"])
    repeats = np.bincount(pairs[1:][pairs[1:] == pairs[:-1]] >> 32, minlength=1)
    # Without the user who repeats most, so that no single one decides it.
    return bool(repeats.sum() - repeats.max() > _REPEAT_SHARE * len(records))


def without_bots(dataset: Dataset) -> Dataset:
    """Leave out the users with very long histories, and one who has most of the newest records."""
    if np.count_nonzero(dataset.histories.lengths) < _CROWD:
        return dataset
    is_bot = dataset.histories.lengths > _LONGEST_HISTORY
    if is_bot.any() and np.count_nonzero(~is_bot) >= _CROWD:
        dataset = dataset.only(np.flatnonzero(~is_bot))
    owners = _owners(dataset, _newest(dataset))
    is_bot = 2 * np.bincount(owners, minlength=len(dataset.user_ids)) > len(owners)
    return dataset.only(np.flatnonzero(~is_bot)) if is_bot.any() else dataset


def _newest(dataset: Dataset) -> Longs:
    return newest_records(dataset, min(_NEWEST, int(len(dataset.records) * _NEWEST_SHARE)))


def _owners(dataset: Dataset, places: Longs) -> Longs:
    return np.searchsorted(dataset.histories.offsets, places, side="right") - 1


def sample_of(dataset: Dataset, random: np.random.Generator) -> Dataset:
    """A sample of whole histories, small enough to bound validation's time."""
    if len(dataset.records) <= _MAX_RECORDS:
        return dataset
    chosen = random.random(len(dataset.user_ids)) < _MAX_RECORDS / len(dataset.records)
    return dataset.only(np.flatnonzero(chosen))


def hold_out(dataset: Dataset, random: np.random.Generator, *, with_repeats: bool) -> Holdout:
    """Choose the records of the three slices."""
    lengths = dataset.histories.lengths
    newest = _newest(dataset)
    free = lengths >= 2
    free[_owners(dataset, newest)] = False
    users = random.permutation(np.flatnonzero(free))
    newcomers, others = np.split(users, [min(_NEWCOMERS, int(len(users) * _NEWCOMER_SHARE))])
    latest = ends_of_histories(
        dataset, others[lengths[others] * _LAST_SHARE >= 1][:_USERS], _LAST_SHARE
    )
    if with_repeats:  # a repeat is asked for as a session begins, and hardly within one
        latest = _whole_sessions(dataset, latest)
    return Holdout(dataset, newest, latest | ends_of_histories(dataset, newcomers, 1))


def _whole_sessions(dataset: Dataset, ends: Mask) -> Mask:
    """Extend the ends of histories back to a session's start, unless that is the user's first."""
    histories, times = dataset.histories, dataset.records["time"]
    first = histories.places() == 0
    session = np.cumsum(first | (times > np.roll(times, 1) + SESSION_GAP))
    return ends | (np.isin(session, session[ends]) & ~np.isin(session, session[first]))


def slices_of(replay: Replay, *, with_repeats: bool) -> list[HoldoutSlice]:
    """The slices, to be replayed in this order, since the last advances the time."""
    holdout, hidden = replay.holdout, list(replay.hidden())
    latest = [case for case in hidden if len(case.user.history)]
    first_steps = [
        advanced(case, steps, _AHEAD)
        for case in hidden
        for steps in _FIRST_STEPS
        if not len(case.user.history) and steps < len(case.future)
    ]
    # Newcomers among the newest records are better examples, since they see today's trends.
    arrivals = np.isin(holdout.dataset.histories.offsets[:-1], holdout.newest)
    arrivals &= holdout.dataset.histories.lengths > 0
    need = _ENOUGH_NEWCOMERS / (_ENOUGH_NEWCOMERS + int(arrivals.sum()))
    return [
        HoldoutSlice(_NEWCOMER_WEIGHT * need, first_steps, len(first_steps), is_typical=False),
        HoldoutSlice(_NEWEST_WEIGHT if with_repeats else _LAST_WEIGHT, latest, len(latest)),
        HoldoutSlice(_NEWEST_WEIGHT, replay.newest(), len(holdout.newest)),
    ]
