"""For each item, a short weighted list of the items that it leads to."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.prefetch import prefetch_rows

_room = threading.local()


def _zeros(rows: int) -> Floats:
    """Two columns by item code, which a kernel must leave as zeros: clearing a million is slow."""
    zeros: Floats | None = getattr(_room, "zeros", None)
    if zeros is None or len(zeros) < rows:
        zeros = _room.zeros = np.zeros((rows, 2), np.float32)
    return zeros


class Reached(NamedTuple):
    """Where some items lead: the sums of strength × weight, for two sets of strengths."""

    items: Codes
    sums: Floats
    """A row for each set of strengths, and one for both together."""
    item_count: int

    def write(self, items: Codes, out: Floats) -> None:
        _write(self.items, self.sums, items, out, _zeros(self.item_count))


@dataclass(frozen=True, eq=False)
class Neighbours:
    offsets: Longs
    items: Codes
    weights: Floats

    def reach(self, sources: Codes, strengths: Floats) -> Reached:
        """`strengths` has two rows, which belong to the last of the sources."""
        size = len(self.offsets)
        found = _reach(self.offsets, self.items, self.weights, sources, strengths, _zeros(size))
        return Reached(*found, size)

    def between(self, sources: Codes, targets: Codes) -> Floats:
        """The weight from each source (a column) to each target (a row)."""
        out = np.zeros((len(targets), len(sources)), np.float32)
        order = np.argsort(targets)
        _between(self.offsets, self.items, self.weights, sources, targets[order], order, out)
        return out


@kernel
def _reach(
    offsets: Longs, items: Codes, weights: Floats, sources: Codes, strengths: Floats, zeros: Floats
) -> tuple[Codes, Floats]:
    sources = sources[len(sources) - strengths.shape[1] :]
    most = 0
    for column, source in enumerate(sources):
        if strengths[0, column] != 0 and 0 <= source < len(offsets) - 1:
            most += offsets[source + 1] - offsets[source]
            prefetch_rows(items, offsets[source], offsets[source + 1])
            prefetch_rows(weights, offsets[source], offsets[source + 1])
    met, count = np.empty(most, np.int32), np.uint64(0)  # unsigned indices spare a check each
    for column, source in enumerate(sources):
        first, second = strengths[0, column], strengths[1, column]
        if first != 0 and 0 <= source < len(offsets) - 1:
            for j in range(np.uint64(offsets[source]), np.uint64(offsets[source + 1])):
                item = np.uint32(items[j])
                weight, before = weights[j], zeros[item, 0]
                zeros[item, 0] = before + first * weight
                zeros[item, 1] += second * weight
                met[count] = item
                count += np.uint64(before == 0)
    sums = np.empty((3, int(count)), np.float32)
    for row in range(count):
        item = np.uint32(met[row])
        first, second = zeros[item, 0], zeros[item, 1]
        sums[0, row], sums[1, row], sums[2, row] = first, second, first + second
        zeros[item, 0] = zeros[item, 1] = 0
    return met[:count], sums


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
