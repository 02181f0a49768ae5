"""Signals from the picking head: a user's vectors against the items'."""

import numpy as np

from foldin.core.model.profile import unit
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal


class Picking(Scorer):
    """The inner product with the whole history's direction, and the cosine with the recent one."""

    def __init__(self, context: Context) -> None:
        self._model, _, self._profile = context
        self._table = self._model.als.item_factors

    def best(self, eligible: Mask, count: int) -> Codes:
        directions = self._profile.directions
        return self._table.search(directions[0] + directions[1], eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        _score(self._table.take(items), self._profile.directions, out)

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        profile, head, factors = self._profile, self._model.als, self._table.take(items)
        vectors = profile.vectors.picking, profile.vectors.recent
        whole, recent = (np.linalg.norm(vector) + 1e-9 for vector in vectors)
        towards = slopes[1, :, None] * unit(factors) / recent
        shares = head.shares(profile.items, profile.affinity, slopes[0, :, None] * factors / whole)
        if last := profile.recent.shape[1]:
            shares[:, -last:] += head.shares(profile.items[-last:], profile.recent[0], towards)
        return shares


@kernel
def _score(factors: Floats, directions: Floats, out: Floats) -> None:
    for item in range(len(factors)):
        whole = recent = square = np.float32(0)
        for k in range(factors.shape[1]):
            whole += factors[item, k] * directions[0, k]
            recent += factors[item, k] * directions[1, k]
            square += factors[item, k] * factors[item, k]
        out[0, item], out[1, item] = whole, recent / np.sqrt(square + np.float32(1e-30))


class Taste(Picking):
    """The cosine alone. It proposes by inner product: a rare item's direction is mostly noise."""

    def best(self, eligible: Mask, count: int) -> Codes:
        return self._table.search(self._profile.taste, eligible, count, everywhere=True)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = unit(self._table.take(items)) @ self._profile.taste

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        profile, towards = self._profile, unit(self._table.take(items))
        return self._model.als.shares(profile.items, profile.affinity, towards)


def _picking(context: Context) -> Scorer:
    return Picking(context) if context.profile.has_taste else SILENT


def _taste(context: Context) -> Scorer:
    return Taste(context) if context.profile.has_taste else SILENT


PICKING = Signal(("picking", "recent_taste"), _picking, 40, "history")
TASTE = Signal(("taste",), _taste, 200, "history")
