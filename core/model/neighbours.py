"""For each item, a short weighted list of the items that it leads to."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.kernel import kernel

MAX_SOURCES = 500
"""Only this many of a user's latest items lead anywhere, which bounds the cost of a request."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    offsets: Longs
    items: Codes
    weights: Floats

    def spread(self, sources: Codes, strengths: Floats, size: int) -> Floats:
        """By code, the sum over the sources of strength × weight."""
        scores = np.zeros(max(size, len(self.offsets)), np.float32)
        latest = slice(-MAX_SOURCES, None)
        _spread(self.offsets, self.items, self.weights, sources[latest], strengths[latest], scores)
        return scores

    def shares(self, sources: Codes, strengths: Floats, targets: Codes) -> Floats:
        """What each source (a column) adds to each target's (a row's) part of `spread`."""
        shares = np.zeros((len(targets), len(sources)), np.float32)
        rows = np.full(max(len(self.offsets), int(targets.max()) + 1), -1, np.int32)
        rows[targets] = np.arange(len(targets))
        _shares(self.offsets, self.items, self.weights, sources, strengths, rows, shares)
        return shares


@kernel
def _spread(
    offsets: Longs, items: Codes, weights: Floats, sources: Codes, strengths: Floats, out: Floats
) -> None:
    for column, source in enumerate(sources):
        strength = strengths[column]
        if strength != 0 and 0 <= source < len(offsets) - 1:
            # Unsigned indices spare Numba its check for negative ones.
            for j in range(np.uint64(offsets[source]), np.uint64(offsets[source + 1])):
                out[np.uint32(items[j])] += strength * weights[j]


@kernel
def _shares(
    offsets: Longs,
    items: Codes,
    weights: Floats,
    sources: Codes,
    strengths: Floats,
    rows: Codes,
    out: Floats,
) -> None:
    for column in range(max(len(sources) - MAX_SOURCES, 0), len(sources)):
        source = sources[column]
        if 0 <= source < len(offsets) - 1:
            for j in range(offsets[source], offsets[source + 1]):
                if rows[items[j]] >= 0:
                    out[rows[items[j]], column] = strengths[column] * weights[j]
