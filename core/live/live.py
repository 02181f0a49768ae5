"""All that changes between trainings."""

import threading
from dataclasses import dataclass, field

import numpy as np

from core.live.catalogue import Catalogue
from core.live.change import FIRST_PICKS, Change
from core.live.trending import Trending

_MAX_YOUNG_ITEMS = 5_000

FirstPick = tuple[float, list[tuple[int, float]]]
"""The rating that came with a pick (or NaN), and the same user's latest (item, rating) picks."""


@dataclass(eq=False)
class Live:
    catalogue: Catalogue = field(default_factory=Catalogue)
    trending: Trending = field(default_factory=Trending)
    first_picks: dict[int, list[FirstPick]] = field(default_factory=dict)
    """By item, for the items that most recently had one of their first picks."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held while any of this changes, and while a list is ranked."""

    def apply(self, change: Change) -> None:
        if change.unpicked:
            self.trending.remove(change.unpicked)
        if change.shown:
            self.trending.show(np.array(change.shown, np.int32))
        if change.picked:
            self.trending.add(change.items(), change.voices(), change.times())
        if change.companions:
            self._note_first_picks(change)

    def _note_first_picks(self, change: Change) -> None:
        for pick in change.picked:
            if self.trending.picks[pick.item] <= FIRST_PICKS:
                earlier = self.first_picks.pop(pick.item, [])[-FIRST_PICKS + 1 :]
                self.first_picks[pick.item] = [*earlier, (pick.rating, change.companions)]
        while len(self.first_picks) > _MAX_YOUNG_ITEMS:
            del self.first_picks[next(iter(self.first_picks))]
