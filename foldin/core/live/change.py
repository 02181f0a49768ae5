"""What one write to a user means for everybody else. The feed carries these; they name nobody."""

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
"""An item's first picks place it among the others until the next training."""
_COMPANIONS = 20
COMPANION = np.dtype([("item", "<i4"), ("rating", "<f4")])

_Unpicked = list[tuple[int, int]]
_Picked = list[tuple[int, float, int]]


class Pick(msgspec.Struct, array_like=True, gc=False):
    item: int
    rating: float
    """NaN where there is none."""
    time: int


class Change(msgspec.Struct, array_like=True, gc=False):
    at: int
    picked: list[Pick]
    """Items that the user picked for the first time."""
    earlier_picks: int
    unpicked: list[tuple[int, int]]
    """Each with the time of its pick."""
    shown: list[int]
    companions: bytes
    """The user's latest picks, where an item is still among its first picks. Each is a packed
    `COMPANION`, since workers hold up to two million of them."""


def describe_change(
    before: History, after: History, types: EventTypes, popularity: Floats
) -> Change | None:
    if before is after:
        return None
    records = np.frombuffer(before.records.tobytes() + after.records.tobytes(), RECORD)
    unpicked, picked, kept, latest = _compare(
        records, len(before), types.kinds, types.weights, types.seen
    )
    shown = []
    if after.types:
        shown = _first_impressions(records, len(before), types.kinds[types.weights == 0])
    if not (picked or unpicked or shown):
        return None
    companions = b""
    if any(item >= len(popularity) or popularity[item] < EARLY_POSITIVES for item, _, _ in picked):
        companions = latest.tobytes()
    return Change(stamp(), [Pick(*pick) for pick in picked], kept, unpicked, shown, companions)


def is_impression(records: Array, types: EventTypes) -> Array:
    return np.isin(records["kind"], types.kinds[types.weights == 0])


@kernel_with_gil
def _compare(
    records: Array, old: int, kinds: Array, weights: Floats, seen: Mask
) -> tuple[_Unpicked, _Picked, int, Array]:
    """Compares the history in the first `old` records with that in the others."""
    interests = np.empty(len(records), INTEREST)
    middle = summarise(records[:old], kinds, weights, seen, interests)
    end = middle + summarise(records[old:], kinds, weights, seen, interests[middle:])
    unpicked, picked, kept = _compare_picks(interests[:end], middle)
    return unpicked, picked, kept, _latest_picks(interests[middle:end])


@kernel
def _latest_picks(interests: Array) -> Array:
    latest, start = np.empty(_COMPANIONS, COMPANION), _COMPANIONS
    for interest in interests[::-1]:
        if interest.picks and start:
            start -= 1
            latest[start].item, latest[start].rating = interest.item, interest.rating
    return latest[start:]


@kernel
def _compare_picks(interests: Array, old: int) -> tuple[_Unpicked, _Picked, int]:
    """The picks that only the first `old` interests have, those that only the others have, and
    how many both have. One whose time moves, as at a second rating, is taken back and made again.
    """
    rows = np.flatnonzero(interests["picks"])
    items, times = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for place, row in enumerate(rows):
        items[place], times[place] = interests[row].item, interests[row].first_time
    is_kept = np.zeros(len(rows), np.bool_)
    for place, first in enumerate(first_occurrences(items, times)):
        is_kept[place] = is_kept[first] = first < place
    unpicked, picked = [], []
    for place, row in enumerate(rows):
        if not is_kept[place] and row < old:
            unpicked.append((items[place], times[place]))
        elif not is_kept[place]:
            picked.append((items[place], interests[row].rating, times[place]))
    return unpicked, picked, int(is_kept.sum()) // 2


@kernel_with_gil
def _first_impressions(records: Array, old: int, kinds: Array) -> list[int]:
    """Items not shown in the first `old` records: exposure counts users, as popularity does."""
    items = np.full(len(records), -1)
    for row, record in enumerate(records):
        if record.kind in kinds:
            items[row] = record.item
    firsts = first_occurrences(items, np.zeros_like(items))
    return [items[row] for row in range(old, len(items)) if firsts[row] == row and items[row] >= 0]
