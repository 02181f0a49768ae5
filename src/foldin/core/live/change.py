"""The entries of the store's feed: what a write to one history changes for everybody else."""

import msgspec
import numpy as np

from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import RECORD, History
from foldin.core.data.interests import INTEREST, summarise
from foldin.core.data.records import stamp
from foldin.core.numeric.arrays import Array, Floats, Mask
from foldin.core.numeric.duplicates import first_occurrences
from foldin.core.numeric.kernel import kernel, kernel_with_gil

EARLY_POSITIVES = 20
"""A new item is folded in from this many of its first positive interactions."""
_CONTEXT_LENGTH = 20
CONTEXT_ITEM = np.dtype([("item", "<i4"), ("rating", "<f4")])

_Removed = list[tuple[int, int]]
_Added = list[tuple[int, float, int]]


class Positive(msgspec.Struct, array_like=True, gc=False):
    """A user's first positive interaction with an item."""

    item: int
    rating: float
    """NaN where there is none."""
    time: int


class Change(msgspec.Struct, array_like=True, gc=False):
    """The effect of one write. It names no user."""

    at: int
    added: list[Positive]
    """The user's first positive interactions with items."""
    earlier: int
    """How many other items the user has interacted with positively."""
    removed: list[tuple[int, int]]
    """The (item, time) of each first positive interaction that no longer counts."""
    shown: list[int]
    """The items that the user was shown for the first time."""
    context: bytes
    """The user's latest positive items, if an added item is still new. They are packed as
    `CONTEXT_ITEM`, since a worker holds up to two million of them."""


def describe_change(
    before: History, after: History, types: EventTypes, popularity: Floats
) -> Change | None:
    """Compare a history before and after a write. None if no count is affected."""
    if before is after:
        return None
    records = np.frombuffer(before.records.tobytes() + after.records.tobytes(), RECORD)
    removed, added, kept, latest = _compare(
        records, len(before), types.kinds, types.weights, types.seen
    )
    shown = []
    if after.types:
        shown = _first_impressions(records, len(before), types.kinds[types.weights == 0])
    if not (added or removed or shown):
        return None
    context = b""
    if any(item >= len(popularity) or popularity[item] < EARLY_POSITIVES for item, _, _ in added):
        context = latest.tobytes()
    return Change(stamp(), [Positive(*each) for each in added], kept, removed, shown, context)


def is_impression(records: Array, types: EventTypes) -> Array:
    return np.isin(records["kind"], types.kinds[types.weights == 0])


@kernel_with_gil
def _compare(
    records: Array, old: int, kinds: Array, weights: Floats, seen: Mask
) -> tuple[_Removed, _Added, int, Array]:
    """Compare the history in the first `old` records with that in the rest.

    Returns the three results of `_difference`, and the latest positive items.
    """
    interests = np.empty(len(records), INTEREST)
    middle = summarise(records[:old], kinds, weights, seen, interests)
    end = middle + summarise(records[old:], kinds, weights, seen, interests[middle:])
    removed, added, kept = _difference(interests[:end], middle)
    return removed, added, kept, _latest_positives(interests[middle:end])


@kernel
def _latest_positives(interests: Array) -> Array:
    latest, start = np.empty(_CONTEXT_LENGTH, CONTEXT_ITEM), _CONTEXT_LENGTH
    for interest in interests[::-1]:
        if interest.positives and start:
            start -= 1
            latest[start].item, latest[start].rating = interest.item, interest.rating
    return latest[start:]


@kernel
def _difference(interests: Array, old: int) -> tuple[_Removed, _Added, int]:
    """The positives that only the first `old` interests have, those that only the rest have, and
    how many both have.

    One whose time has moved, as after a second rating, is removed and added again.
    """
    rows = np.flatnonzero(interests["positives"])
    items, times = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for place, row in enumerate(rows):
        items[place], times[place] = interests[row].item, interests[row].first_time
    is_kept = np.zeros(len(rows), np.bool_)
    for place, first in enumerate(first_occurrences(items, times)):
        is_kept[place] = is_kept[first] = first < place
    removed, added = [], []
    for place, row in enumerate(rows):
        if not is_kept[place] and row < old:
            removed.append((items[place], times[place]))
        elif not is_kept[place]:
            added.append((items[place], interests[row].rating, times[place]))
    return removed, added, int(is_kept.sum()) // 2


@kernel_with_gil
def _first_impressions(records: Array, old: int, kinds: Array) -> list[int]:
    """The items with an impression after the first `old` records, and none within them."""
    items = np.full(len(records), -1)
    for row, record in enumerate(records):
        if record.kind in kinds:
            items[row] = record.item
    firsts = first_occurrences(items, np.zeros_like(items))
    return [items[row] for row in range(old, len(items)) if firsts[row] == row and items[row] >= 0]
