"""Signals from item neighbours: where the items of a history lead."""

import numpy as np

from foldin.core.model.neighbours import Neighbours
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import top_k
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal

_MAX_SOURCES = 200
"""Only this many of a user's latest items lead anywhere, which bounds the cost of a request."""
_SCALE = 100
"""Brings the sums to where the ranker reads them as logarithms."""


class Reach(Scorer):
    def __init__(self, neighbours: Neighbours, items: Codes, strengths: Floats) -> None:
        self._neighbours, self._items, self._strengths = neighbours, items, strengths
        self._reached = neighbours.reach(items, strengths)

    def best(self, eligible: Mask, count: int) -> Codes:
        return top_k(self._reached.sums[2], eligible, count, self._reached.items)

    def score(self, items: Codes, out: Floats) -> None:
        self._reached.write(items, out)

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        sources = self._items[-self._strengths.shape[1] :]
        worth = slopes.T @ self._strengths[: len(slopes)]
        return self._neighbours.between(sources, items) * worth


def _ease(context: Context) -> Scorer:
    model, _, profile = context
    if not profile.recent.size:
        return SILENT
    strengths = _paired(profile.affinity, profile.recent[0])
    return Reach(model.ease, profile.items, strengths)


def _together(context: Context) -> Scorer:
    model, _, profile = context
    if not profile.recent.size:
        return SILENT
    return Reach(model.cooccurrence, profile.items, _paired(profile.recent[0], profile.recent[1]))


@kernel
def _paired(first: Floats, second: Floats) -> Floats:
    """Two rows, lined up at their ends, and scaled so that long histories sum like short ones."""
    start, sources = len(first), 0
    while start and sources < _MAX_SOURCES:  # items that were only shown do not count
        start -= 1
        sources += first[start] != 0
    first = first[start:]
    out = np.zeros((2, len(first)), np.float32)
    for row, strengths in enumerate((first, second)):
        scale = _SCALE / np.sqrt(np.dot(strengths, strengths) + 1)
        for back in range(1, min(len(strengths), len(first)) + 1):
            out[row, -back] = scale * strengths[-back]
    return out


EASE = Signal(("ease", "recent_ease"), _ease, 70, "history")
TOGETHER = Signal(("together", "latest_together"), _together, 70, "history")
ONLY_TOGETHER = Signal(("together",), _together, 200, "history")
