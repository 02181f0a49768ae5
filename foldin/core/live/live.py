"""All that changes between trainings."""

import threading
from dataclasses import dataclass, field

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.live.change import EARLY_POSITIVES, Change
from foldin.core.live.trending import Trending, voice

_MAX_YOUNG_ITEMS = 5_000

EarlyPositive = tuple[float, bytes]
"""The rating that came with a pick (or NaN), and its change's `companions`."""


@dataclass(eq=False)
class Live:
    catalogue: Catalogue = field(default_factory=Catalogue)
    trending: Trending = field(default_factory=Trending)
    early_positives: dict[int, list[EarlyPositive]] = field(default_factory=dict)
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
                if (
                    change.companions
                    and self.trending.popularity[pick.item] + count <= EARLY_POSITIVES
                ):
                    earlier = self.early_positives.pop(pick.item, [])[-EARLY_POSITIVES + 1 :]
                    self.early_positives[pick.item] = [*earlier, (pick.rating, change.companions)]
        while len(self.early_positives) > _MAX_YOUNG_ITEMS:
            del self.early_positives[next(iter(self.early_positives))]
