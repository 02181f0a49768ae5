"""A sparse item-to-item matrix: for each item, a short list of weighted neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Longs, ThreadBuffer
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.prefetch import prefetch_rows

_ZEROS = ThreadBuffer(lambda rows: np.zeros((rows, 2), np.float32))
"""Two accumulators by item code."""


class NeighbourSums(NamedTuple):
    """The neighbours of some source items, each with Σ source's strength × weight."""

    items: Codes
    sums: Floats
    """A row for each set of strengths, and one for both together."""
    item_count: int

    def write(self, items: Codes, out: Floats) -> None:
        """Add these items' sums to `out`, which has a column for each item."""
        _write(self.items, self.sums, items, out, _ZEROS.get(self.item_count))


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The matrix in CSR form, with a row for each item code."""

    offsets: Longs
    items: Codes
    weights: Floats

    def sums_from(self, sources: Codes, strengths: Floats) -> NeighbourSums:
        """Multiply two rows of strengths by the matrix. They belong to the last of `sources`."""
        size = len(self.offsets)
        found = _sum_neighbours(
            self.offsets, self.items, self.weights, sources, strengths, _ZEROS.get(size)
        )
        return NeighbourSums(*found, size)

    def between(self, sources: Codes, targets: Codes) -> Floats:
        """The weight from each source (a column) to each target (a row)."""
        out = np.zeros((len(targets), len(sources)), np.float32)
        order = np.argsort(targets)
        _between(self.offsets, self.items, self.weights, sources, targets[order], order, out)
        return out


@kernel
def _sum_neighbours(
    offsets: Longs, items: Codes, weights: Floats, sources: Codes, strengths: Floats, zeros: Floats
) -> tuple[Codes, Floats]:
    sources = sources[len(sources) - strengths.shape[1] :]
    most = 0
    for column, source in enumerate(sources):
        if strengths[0, column] != 0 and 0 <= source < len(offsets) - 1:
            most += offsets[source + 1] - offsets[source]
            prefetch_rows(items, offsets[source], offsets[source + 1])
            prefetch_rows(weights, offsets[source], offsets[source + 1])
    found_items, count = (
        np.empty(most, np.int32),
        np.uint64(0),
    )  # unsigned indices spare a check each
    for column, source in enumerate(sources):
        first, second = strengths[0, column], strengths[1, column]
        if first != 0 and 0 <= source < len(offsets) - 1:
            for j in range(np.uint64(offsets[source]), np.uint64(offsets[source + 1])):
                item = np.uint32(items[j])
                weight, before = weights[j], zeros[item, 0]
                zeros[item, 0] = before + first * weight
                zeros[item, 1] += second * weight
                found_items[count] = item
                count += np.uint64(before == 0)
    sums = np.empty((3, int(count)), np.float32)
    for row in range(count):
        item = np.uint32(found_items[row])
        first, second = zeros[item, 0], zeros[item, 1]
        sums[0, row], sums[1, row], sums[2, row] = first, second, first + second
        zeros[item, 0] = zeros[item, 1] = 0
    return found_items[:count], sums


@kernel
def _write(reached: Codes, sums: Floats, items: Codes, out: Floats, zeros: Floats) -> None:
    for column, item in enumerate(items):
        if item < len(zeros):
            zeros[item, 0] = column + 1
    for row, item in enumerate(reached):
        mark = zeros[np.uint32(item), 0]
        if mark:
            for which in range(len(out)):
                out[which, int(mark) - 1] += sums[which, row]
    for item in items:
        if item < len(zeros):
            zeros[item, 0] = 0


@kernel
def _between(
    offsets: Longs,
    items: Codes,
    weights: Floats,
    sources: Codes,
    targets: Codes,
    rows: Longs,
    out: Floats,
) -> None:
    for column, source in enumerate(sources):
        if 0 <= source < len(offsets) - 1:
            for j in range(offsets[source], offsets[source + 1]):
                place = np.searchsorted(targets, items[j])
                if place < len(targets) and targets[place] == items[j]:
                    out[rows[place], column] = weights[j]
