"""What one write to a user means for everybody else. The feed carries these; they name nobody."""

import msgspec
import numpy as np

from core.arrays import Array, Codes, Floats, Longs
from core.event_types import EventTypes
from core.history import History
from core.live.trending import voice
from core.model.interests import interests_of
from core.model.rows import Rows
from core.records import stamp

FIRST_PICKS = 20
"""An item's first picks place it among the others until the next training."""
_COMPANIONS = 20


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
    companions: list[tuple[int, float]]
    """The user's latest (item, rating) picks, where an item is still among its first picks."""

    def items(self) -> Codes:
        return np.array([pick.item for pick in self.picked], np.int32)

    def times(self) -> Longs:
        return np.array([pick.time for pick in self.picked], np.int64)

    def voices(self) -> Floats:
        return voice(self.earlier_picks + np.arange(len(self.picked)))


def describe_change(
    before: History, after: History, types: EventTypes, popularity: Floats
) -> Change | None:
    old, new = _picks(before, types), _picks(after, types)
    # A pick whose time moves, as at a second rating, is taken back and made again.
    had, has = (
        list(zip(x["item"].tolist(), x["first_time"].tolist(), strict=True)) for x in (old, new)
    )
    kept, shown = set(had).intersection(has), _new_impressions(before, after, types)
    unpicked = [pick for pick in had if pick not in kept]
    picked = [
        Pick(pick[0], float(new["rating"][row]), pick[1])
        for row, pick in enumerate(has)
        if pick not in kept
    ]
    if not (picked or unpicked or shown):
        return None
    rare = any(
        pick.item >= len(popularity) or popularity[pick.item] < FIRST_PICKS for pick in picked
    )
    companions = new[["item", "rating"]][-_COMPANIONS:].tolist() if rare else []
    return Change(stamp(), picked, len(kept), unpicked, shown, companions)


def is_impression(records: Array, types: EventTypes) -> Array:
    return np.isin(records["kind"], types.kinds[types.weights == 0])


def _picks(history: History, types: EventTypes) -> Array:
    interests = interests_of(Rows.single(history.records), types).entries
    return interests[interests["picks"] > 0]


def _new_impressions(before: History, after: History, types: EventTypes) -> list[int]:
    """Items shown to this user for the first time: exposure counts users, as popularity does."""
    if not after.types:
        return []
    old, new = (h.records["item"][is_impression(h.records, types)] for h in (before, after))
    return sorted(set(new.tolist()) - set(old.tolist()))
