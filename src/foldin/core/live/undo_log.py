"""The latest interactions that trending counted, so that it can subtract them exactly."""

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Doubles, Floats, Longs, Mask, grown
from foldin.core.numeric.kernel import kernel_with_gil

ENTRY = np.dtype([("item", "<i4"), ("weight", "<f4"), ("time", "<i8"), ("clock", "<f8")])


class UndoLog:
    """Each entry has the weight that it was counted with, and trending's clock at the time."""

    def __init__(self, entries: Array | None = None) -> None:
        self.entries: Array = np.empty(0, ENTRY) if entries is None else entries
        self._buffer = self.entries  # starts with the entries, and has room to append

    def append(self, items: Codes, weights: Floats, times: Longs, clocks: Doubles) -> None:
        start, end = len(self.entries), len(self.entries) + len(items)
        self._buffer = grown(self._buffer, end)
        self.entries = self._buffer[:end]
        _fill(self.entries[start:], items, weights, times, clocks)

    def pop(self, wanted: list[tuple[int, int]]) -> dict[int, tuple[float, float]]:
        """Remove the entry of each (item, time) that is here.

        Returns each one's weight and clock, by its place in `wanted`.
        """
        places = {pair: place for place, pair in enumerate(wanted)}
        found, keep = {}, np.ones(len(self.entries), np.bool_)
        for row in np.flatnonzero(np.isin(self.entries["time"], [time for _, time in wanted])):
            item, weight, time, clock = self.entries[row].item()
            if (place := places.pop((item, time), None)) is not None:
                found[place], keep[row] = (weight, clock), False
        self._keep(keep)
        return found

    def forget_until(self, clock: float) -> None:
        self._keep(self.entries["clock"] > clock)

    def _keep(self, keep: Mask) -> None:
        if not keep.all():
            self.entries = self._buffer = self.entries.compress(keep)


@kernel_with_gil
def _fill(out: Array, items: Codes, weights: Floats, times: Longs, clocks: Doubles) -> None:
    for row, entry in enumerate(out):
        entry.item, entry.time = items[row], times[row]
        entry.weight, entry.clock = weights[row], clocks[row]
