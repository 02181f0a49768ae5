"""Implicit ALS's signal: the user's factors against the items'."""

from functools import partial

import numpy as np

from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import unit
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal


class AlsScorer(Scorer):
    """The inner product with the user's direction, and the cosine with their recent one."""

    def __init__(self, context: Context) -> None:
        self._model, _, self._profile = context
        self._table = self._model.als.item_factors

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        directions = self._profile.directions
        return self._table.search(directions[0] + directions[1], eligible, count)

    def features(self, items: Codes, out: Floats) -> None:
        _features(self._table.take(items), self._profile.directions, out)

    def attributions(self, items: Codes, slopes: Floats) -> Floats:
        profile, als, factors = self._profile, self._model.als, self._table.take(items)
        vectors = np.split(self._model.user_part(ImplicitAls, profile.vector), 2)
        whole, recent = (np.linalg.norm(vector) + 1e-9 for vector in vectors)
        towards = slopes[1, :, None] * unit(factors) / recent
        attributions = als.attributions(
            profile.items, profile.affinity, slopes[0, :, None] * factors / whole
        )
        if last := profile.recent.shape[1]:
            attributions[:, -last:] += als.attributions(
                profile.items[-last:], profile.recent[0], towards
            )
        return attributions


@kernel
def _features(factors: Floats, directions: Floats, out: Floats) -> None:
    for item in range(len(factors)):
        whole = recent = square = np.float32(0)
        for k in range(factors.shape[1]):
            whole += factors[item, k] * directions[0, k]
            recent += factors[item, k] * directions[1, k]
            square += factors[item, k] * factors[item, k]
        out[0, item], out[1, item] = whole, recent / np.sqrt(square + np.float32(1e-30))


class TasteScorer(AlsScorer):
    """The cosine alone, for `by=taste`.

    It retrieves by inner product, since a rare item's direction is mostly noise.
    """

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        return self._table.search(self._profile.taste, eligible, count, exact=True)

    def features(self, items: Codes, out: Floats) -> None:
        out[0] = unit(self._table.take(items)) @ self._profile.taste

    def attributions(self, items: Codes, slopes: Floats) -> Floats:
        profile, towards = self._profile, unit(self._table.take(items))
        return self._model.als.attributions(profile.items, profile.affinity, towards)


def _bind(scorer: type[AlsScorer], context: Context) -> Scorer:
    return scorer(context) if context.profile.has_taste else SILENT


SIGNAL = Signal(
    ("picking", "recent_taste"),
    partial(_bind, AlsScorer),
    candidates=40,
    reason="history",
    default_weights={"picking": 2.0, "recent_taste": 2.5},
)
TASTE = Signal(("taste",), partial(_bind, TasteScorer), 200, "history")
