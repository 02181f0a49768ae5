"""The picking head: how likely a user is to pick an item at all."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.model.item_vectors import ItemVectors
from core.model.picking_solve import EXACT, solve_picking

RECENT_HALF_LIFE = 4.0
"""In items: the recent vector and signals forget this fast."""


@dataclass(frozen=True, eq=False)
class PickingHead:
    item_factors: ItemVectors
    """Whitened, as `solve_picking` needs them."""
    confidence: float

    @property
    def size(self) -> int:
        return self.item_factors.size

    def fold_in(self, offsets: Longs, items: Codes, affinity: Floats, prior: Floats) -> Floats:
        table, rows = self.item_factors.locate(items)
        weights = np.float32(self.confidence) * affinity
        return solve_picking(offsets, rows, weights, table, prior, prior, EXACT)
