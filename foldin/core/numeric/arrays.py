"""Names for the array types that cross module borders."""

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
    """`array` with room for at least `rows` rows. It doubles, so that growing stays cheap."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def frozen(array: Array) -> Array:
    """A read-only view. Numba compiles apart for those, so kernels are given only the one sort."""
    view = array.view()
    view.flags.writeable = False
    return view
