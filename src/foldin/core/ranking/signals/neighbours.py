"""The scorer that EASE and co-occurrence share: a history times an item-to-item matrix."""

import numpy as np

from foldin.core.model.neighbours import Neighbours
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import top_k
from foldin.core.ranking.signals.base import Scorer

_MAX_SOURCES = 200
"""Only this many of a user's latest items count, which bounds the cost of a request."""
_SCALE = 100
"""Brings the sums to where the ranker's asinh is logarithmic."""


class NeighbourScorer(Scorer):
    """A feature for each of two weightings of the history's last items."""

    def __init__(self, matrix: Neighbours, items: Codes, first: Floats, second: Floats) -> None:
        self._matrix, self._items, self._strengths = matrix, items, _normalised(first, second)
        self._found = matrix.sums_from(items, self._strengths)

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        return top_k(self._found.sums[2], eligible, count, self._found.items)

    def features(self, items: Codes, out: Floats) -> None:
        self._found.write(items, out)

    def attributions(self, items: Codes, slopes: Floats) -> Floats:
        sources = self._items[-self._strengths.shape[1] :]
        by_source = slopes.T @ self._strengths[: len(slopes)]
        return self._matrix.between(sources, items) * by_source


@kernel
def _normalised(first: Floats, second: Floats) -> Floats:
    """Stack two weightings, aligned at their ends, and scale each to about the same length."""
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
