"""All that changes between trainings."""

import threading
from dataclasses import dataclass, field

import numpy as np

from core.live.catalogue import Catalogue
from core.live.change import FIRST_PICKS, Change
from core.live.trending import Trending, voice

_MAX_YOUNG_ITEMS = 5_000

FirstPick = tuple[float, bytes]
"""The rating that came with a pick (or NaN), and its change's `companions`."""


@dataclass(eq=False)
class Live:
    catalogue: Catalogue = field(default_factory=Catalogue)
    trending: Trending = field(default_factory=Trending)
    first_picks: dict[int, list[FirstPick]] = field(default_factory=dict)
    """By item, for the items that most recently had one of their first picks."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held while any of this changes, and while a list is ranked."""

    def apply(self, *changes: Change) -> None:
        """In order. Their picks are counted together, which costs little more than for one."""
        uncounted: list[Change] = []
        for change in changes:
            if change.unpicked:
                self._count_picks(uncounted)
                self.trending.remove(change.unpicked)
                uncounted = []
            uncounted.append(change)
        self._count_picks(uncounted)
        if shown := [item for change in changes for item in change.shown]:
            self.trending.show(np.array(shown, np.int32))

    def _count_picks(self, changes: list[Change]) -> None:
        picks = [
            (pick.item, earlier, pick.time)
            for change in changes
            for earlier, pick in enumerate(change.picked, change.earlier_picks)
        ]
        if picks:
            items, earlier_picks, times = np.array(picks).T.copy()
            self.trending.reserve(int(items.max()) + 1)
            self._note_first_picks(changes)
            self.trending.add(items.astype(np.int32), voice(earlier_picks), times)

    def _note_first_picks(self, changes: list[Change]) -> None:
        """Before their picks are counted."""
        met: dict[int, int] = {}
        for change in changes:
            for pick in change.picked:
                met[pick.item] = count = met.get(pick.item, 0) + 1
                if change.companions and self.trending.picks[pick.item] + count <= FIRST_PICKS:
                    earlier = self.first_picks.pop(pick.item, [])[-FIRST_PICKS + 1 :]
                    self.first_picks[pick.item] = [*earlier, (pick.rating, change.companions)]
        while len(self.first_picks) > _MAX_YOUNG_ITEMS:
            del self.first_picks[next(iter(self.first_picks))]
