"""The picking head: how likely a user is to pick an item at all."""

from dataclasses import dataclass

import numpy as np

from foldin.core.model.implicit_als_solve import EXACT, solve_als
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Codes, Floats, Longs, frozen


@dataclass(frozen=True, eq=False)
class ImplicitAls:
    item_factors: ItemVectors
    """Whitened, as `solve_als` needs them."""
    user_whitening: Floats
    """Whitens users' vectors in turn, for a solve from the items' side."""
    confidence: float

    @property
    def size(self) -> int:
        return self.item_factors.size

    def fold_in(self, offsets: Longs, items: Codes, affinity: Floats, prior: Floats) -> Floats:
        table, rows = self.item_factors.locate(items)
        weights = np.float32(self.confidence) * affinity
        return solve_als(offsets, rows, weights, table, prior, prior, EXACT)

    def fold_in_items(self, offsets: Longs, pickers: Floats, affinity: Floats) -> Floats:
        """The same solve from the other side. `pickers` has a user's vector for each pick."""
        rows, table = np.arange(len(pickers), dtype=np.int32), frozen(pickers @ self.user_whitening)
        weights = np.float32(self.confidence) * affinity
        zeros = np.zeros((len(offsets) - 1, self.size), np.float32)
        solved = solve_als(offsets, rows, weights, table, zeros, zeros, EXACT)
        return solved @ self.user_whitening.T

    def shares(self, sources: Codes, affinity: Floats, targets: Floats) -> Floats:
        """What each item of a history (a column) adds to its vector's product with each target."""
        factors, weights = self.item_factors.take(sources), self.confidence * affinity
        system = np.eye(self.size, dtype=np.float32) + (factors.T * np.abs(weights)) @ factors
        return np.linalg.solve(system, targets.T).T @ factors.T * weights
