"""Counts popularity and trending afresh from the histories."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.data.event_types import EventTypes
from foldin.core.live.change import is_impression
from foldin.core.live.trending import HALF_LIVES, Trending, voice
from foldin.core.numeric.arrays import Array, Codes, Doubles, Longs
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import AnyDataset, Users, time_order
from foldin.trainer.data.partitioned import joined
from foldin.trainer.data.sweep import from_interests

_FADED_AFTER = 24 * max(HALF_LIVES)
"""On trending's clock. A pick this old weighs less than the rounding of a new one."""
_PICK = np.dtype([("item", np.int32), ("voice", np.float32), ("time", np.int64)])

_Picked = Collection[tuple[int, int]]


class _Counts(NamedTuple):
    """Of one part's users."""

    fresh: Array
    """The picks that have not faded, oldest first."""
    ages: Doubles
    """Theirs, on this part's own clock."""
    faded: Longs
    """By item, the other picks."""
    faded_clock: float
    shown: Longs


def count_trending(dataset: AnyDataset, leave_out: _Picked = ()) -> Trending:
    size, types, oldest = len(dataset.catalogue), dataset.types, _FADED_AFTER / dataset.parts.count
    count = partial(_count, types=types, leave_out=leave_out, item_count=size, oldest=oldest)
    counts = dataset.parts.map(count).kept()
    faded, shown = counts.map(lambda part: np.column_stack([part.faded, part.shown])).sum().T
    newest = counts.map(lambda part: (part.fresh, part.ages, part.faded_clock)).gather()
    fresh, ages, faded_clocks = zip(*newest, strict=True)

    trending = Trending(clock=sum(faded_clocks))
    trending.reserve(size)
    trending.popularity += faded
    trending.impressions += shown
    picks = joined(fresh)[np.argsort(-joined(ages), kind="stable")]  # parts advance side by side
    picks = picks[np.argsort(picks["time"], kind="stable")]
    trending.add(picks["item"].copy(), picks["voice"].copy(), picks["time"].copy())
    return trending


def _count(
    users: Users, types: EventTypes, leave_out: _Picked, item_count: int, oldest: float
) -> _Counts:
    rows = from_interests(users.histories, types, partial(_first_picks, leave_out=leave_out))
    picks = rows.entries.take(time_order(rows, rows.entries["time"]))
    del rows
    ticks = np.square(picks["voice"])
    ages = np.cumsum(ticks[::-1], dtype=float)[::-1]
    faded = np.count_nonzero(ages > oldest)
    shown = _shown_items(users.histories.keeping(is_impression(users.records, types)))
    return _Counts(
        picks[faded:].copy(),
        ages[faded:].copy(),
        np.bincount(picks["item"][:faded], minlength=item_count),
        float(ticks[:faded].sum(dtype=float)),
        np.bincount(shown, minlength=item_count),
    )


def _first_picks(interests: Rows, leave_out: _Picked) -> Rows:
    counted = interests.entries["picks"] > 0
    items, times = interests.entries["item"], interests.entries["first_time"]
    for row in np.flatnonzero(np.isin(times, [time for _, time in leave_out])):
        counted[row] &= (items[row], times[row]) not in leave_out
    rows = interests.keeping(counted)
    picks = np.empty(len(rows.entries), _PICK)
    picks["item"], picks["voice"], picks["time"] = (
        items[counted],
        voice(rows.places()),
        times[counted],
    )
    return Rows(rows.offsets, picks)


def _shown_items(impressions: Rows) -> Codes:
    """Each item once for every user who was shown it."""
    pairs = np.unique(impressions.owners().astype(np.int64) << 32 | impressions.entries["item"])
    return pairs.astype(np.int32)
