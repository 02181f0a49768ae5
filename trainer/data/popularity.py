"""Computes the popularity and trending counts from whole histories."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.data.event_types import EventTypes
from foldin.core.live.change import is_impression
from foldin.core.live.trending import HALF_LIVES, Trending, interaction_weight
from foldin.core.numeric.arrays import Array, Codes, Doubles, Longs, joined
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import AnyDataset, UserHistories, time_order
from foldin.trainer.data.sweep import from_interests

_FADED_AFTER = 24 * max(HALF_LIVES)
"""On trending's clock. An interaction this old weighs less than the rounding of a new one."""
_POSITIVE = np.dtype([("item", np.int32), ("weight", np.float32), ("time", np.int64)])

_Pairs = Collection[tuple[int, int]]


class _Counts(NamedTuple):
    """One partition's first positive interactions, and its impressions."""

    recent: Array
    """The interactions that have not decayed away, oldest first."""
    ages: Doubles
    """Their ages, on this partition's own clock."""
    faded: Longs
    """By item, the number of older ones."""
    faded_clock: float
    shown: Longs


def count_trending(dataset: AnyDataset, leave_out: _Pairs = ()) -> Trending:
    """Count every user's first positive interactions, except the (item, time) in `leave_out`."""
    size, types, oldest = (
        len(dataset.catalogue),
        dataset.types,
        _FADED_AFTER / dataset.partitions.count,
    )
    count = partial(_count, types=types, leave_out=leave_out, item_count=size, oldest=oldest)
    counts = dataset.partitions.map(count).cached()
    faded, shown = counts.map(lambda part: np.column_stack([part.faded, part.shown])).sum().T
    newest = counts.map(lambda part: (part.recent, part.ages, part.faded_clock)).collect()
    recent, ages, faded_clocks = zip(*newest, strict=True)

    trending = Trending(clock=sum(faded_clocks))
    trending.reserve(size)
    trending.popularity += faded
    trending.impressions += shown
    positives = joined(recent)[np.argsort(-joined(ages), kind="stable")]  # interleaves them
    positives = positives[np.argsort(positives["time"], kind="stable")]
    trending.add(positives["item"].copy(), positives["weight"].copy(), positives["time"].copy())
    return trending


def _count(
    users: UserHistories, types: EventTypes, leave_out: _Pairs, item_count: int, oldest: float
) -> _Counts:
    rows = from_interests(users.histories, types, partial(_first_positives, leave_out=leave_out))
    positives = rows.entries.take(time_order(rows, rows.entries["time"]))
    del rows
    ticks = np.square(positives["weight"])
    ages = np.cumsum(ticks[::-1], dtype=float)[::-1]
    faded = np.count_nonzero(ages > oldest)
    shown = _shown_items(users.histories.keeping(is_impression(users.records, types)))
    return _Counts(
        positives[faded:].copy(),
        ages[faded:].copy(),
        np.bincount(positives["item"][:faded], minlength=item_count),
        float(ticks[:faded].sum(dtype=float)),
        np.bincount(shown, minlength=item_count),
    )


def _first_positives(interests: Rows, leave_out: _Pairs) -> Rows:
    counted = interests.entries["positives"] > 0
    items, times = interests.entries["item"], interests.entries["first_time"]
    for row in np.flatnonzero(np.isin(times, [time for _, time in leave_out])):
        counted[row] &= (items[row], times[row]) not in leave_out
    rows = interests.keeping(counted)
    positives = np.empty(len(rows.entries), _POSITIVE)
    positives["item"], positives["weight"], positives["time"] = (
        items[counted],
        interaction_weight(rows.places()),
        times[counted],
    )
    return Rows(rows.offsets, positives)


def _shown_items(impressions: Rows) -> Codes:
    """Each item once for every user who was shown it."""
    pairs = np.unique(impressions.owners().astype(np.int64) << 32 | impressions.entries["item"])
    return pairs.astype(np.int32)
