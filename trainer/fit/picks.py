"""Who picked what, and how keenly: the input of the picking head and the neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.model.rows import Rows
from trainer.fit.sweep import by_item


@dataclass(frozen=True, eq=False)
class Picks:
    """By user, latest last. Rejections and low ratings are here too, with affinities below 0."""

    offsets: Longs
    items: Codes
    affinity: Floats
    times: Longs
    item_count: int

    @cached_property
    def users(self) -> Codes:
        return Rows(self.offsets, self.items).owners()

    @cached_property
    def by_item(self) -> Rows:
        """For each item, the places of its picks in the arrays above."""
        return by_item(self.items, self.item_count)

    @property
    def user_count(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def popularity(self) -> Floats:
        return self.by_item.lengths.astype(np.float32)
