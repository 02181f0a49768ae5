"""What one write to a user means for everybody else. The feed carries these; they name nobody."""

import msgspec
import numpy as np

from core.arrays import Array, Codes, Floats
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
    unpicked: list[int]
    shown: list[int]
    companions: list[tuple[int, float]]
    """The user's latest (item, rating) picks, where an item is still among its first picks."""

    def items(self) -> Codes:
        return np.array([pick.item for pick in self.picked], np.int32)

    def voices(self) -> Floats:
        return voice(self.earlier_picks + np.arange(len(self.picked)))


def describe_change(
    before: History, after: History, types: EventTypes, popularity: Floats
) -> Change | None:
    old, new = _picks(before, types), _picks(after, types)
    had, has = set(old["item"].tolist()), set(new["item"].tolist())
    added = new[[item not in had for item in new["item"].tolist()]]
    picked = [Pick(*pick) for pick in added[["item", "rating", "first_time"]].tolist()]
    shown = _new_impressions(before, after, types)
    if had == has and not shown:
        return None
    rare = any(
        pick.item >= len(popularity) or popularity[pick.item] < FIRST_PICKS for pick in picked
    )
    companions = new[["item", "rating"]][-_COMPANIONS:].tolist() if rare else []
    return Change(stamp(), picked, len(old), sorted(had - has), shown, companions)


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
