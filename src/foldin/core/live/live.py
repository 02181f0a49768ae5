"""All the state that changes between trainings."""

import threading
from dataclasses import dataclass, field

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.live.change import EARLY_POSITIVES, Change
from foldin.core.live.trending import Trending, interaction_weight

_MAX_NEW_ITEMS = 5_000

EarlyPositive = tuple[float, bytes]
"""One of a new item's first positive interactions: its rating or NaN, and `Change.context`."""


@dataclass(eq=False)
class Live:
    """The catalogue, the trending counts, and what new items are folded in from."""

    catalogue: Catalogue = field(default_factory=Catalogue)
    trending: Trending = field(default_factory=Trending)
    early_positives: dict[int, list[EarlyPositive]] = field(default_factory=dict)
    """By item code, for the new items that got one most recently."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held while any of this changes, and while a list is ranked."""

    def apply(self, *changes: Change) -> None:
        """Apply changes in order. Additions are batched, which costs little more than one."""
        batch: list[Change] = []
        for change in changes:
            if change.removed:
                self._add(batch)
                self.trending.remove(change.removed)
                batch = []
            batch.append(change)
        self._add(batch)
        if shown := [item for change in changes for item in change.shown]:
            self.trending.add_impressions(np.array(shown, np.int32))

    def _add(self, changes: list[Change]) -> None:
        added = [
            (positive.item, earlier, positive.time)
            for change in changes
            for earlier, positive in enumerate(change.added, change.earlier)
        ]
        if added:
            items, earlier_counts, times = np.array(added).T.copy()
            self.trending.reserve(int(items.max()) + 1)
            self._keep_early_positives(changes)
            self.trending.add(items.astype(np.int32), interaction_weight(earlier_counts), times)

    def _keep_early_positives(self, changes: list[Change]) -> None:
        """Note the interactions with items that have few. Popularity must not include them yet."""
        in_batch: dict[int, int] = {}
        for change in changes:
            for positive in change.added:
                item = positive.item
                in_batch[item] = count = in_batch.get(item, 0) + 1
                if change.context and self.trending.popularity[item] + count <= EARLY_POSITIVES:
                    earlier = self.early_positives.pop(item, [])[-EARLY_POSITIVES + 1 :]
                    self.early_positives[item] = [*earlier, (positive.rating, change.context)]
        while len(self.early_positives) > _MAX_NEW_ITEMS:
            del self.early_positives[next(iter(self.early_positives))]
