"""Dense linear algebra on small float32 vectors and matrices."""

import numpy as np

from foldin.core.numeric.arrays import Floats
from foldin.core.numeric.kernel import kernel


@kernel
def dot(a: Floats, b: Floats) -> np.float32:
    """The inner product, for use inside kernels. At these sizes a call to BLAS costs more."""
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@kernel
def invert(matrix: Floats) -> None:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination.

    Whole-row updates suit SIMD, and at these sizes they are faster than LAPACK.
    """
    size = len(matrix)
    pivot_row = np.empty(size, np.float32)
    for k in range(size):
        inverse = np.float32(1) / matrix[k, k]
        for m in range(size):
            pivot_row[m] = matrix[k, m] * inverse
        for i in range(size):
            factor = matrix[i, k]
            for m in range(size):
                matrix[i, m] -= factor * pivot_row[m]
            matrix[i, k] = -factor * inverse  # last: a row that was just written is slow to load
        for m in range(size):
            matrix[k, m] = pivot_row[m]
        matrix[k, k] = inverse


def unit(vectors: Floats) -> Floats:
    """Scale vectors to length 1 along the last axis. Zero vectors stay zero."""
    norms: Floats = np.sqrt(np.square(vectors).sum(-1, keepdims=True) + np.float32(1e-30))
    return vectors / norms
