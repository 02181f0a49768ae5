"""Names for array types, and small helpers for any array."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
"""Items as the dense integers that the catalogue gave them. A code is never reused."""

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Longs = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

NO_CODES: Codes = np.empty(0, np.int32)


def grown(array: Array, rows: int) -> Array:
    """Return `array`, or a zero-padded copy with at least `rows` rows. Growth is by doubling."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def frozen(array: Array) -> Array:
    """Return a read-only view.

    Numba compiles a kernel again for read-only arguments, such as a mapped model's arrays. Callers
    freeze their own arrays too, so that one compiled version serves both.
    """
    view = array.view()
    view.flags.writeable = False
    return view


def joined(arrays: Sequence[Array]) -> Array:
    """Concatenate arrays. A single one is returned without a copy."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class ThreadBuffer(threading.local):
    """An array that each thread reuses, because filling a million places for each list is slow.

    Whoever changes the array must restore it afterwards.
    """

    def __init__(self, make: Callable[[int], Array]) -> None:
        self._make, self._array = make, make(0)

    def get(self, rows: int) -> Array:
        if len(self._array) < rows:
            self._array = self._make(rows)
        return self._array[:rows]
