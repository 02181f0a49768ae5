"""The row solve of the picking head: one side's vectors, with the other side held fixed."""

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.kernel import kernel

EXACT = 40
"""Conjugate-gradient steps that are enough to converge from any start."""


@kernel
def solve_picking(
    offsets: Longs,
    others: Codes,
    weights: Floats,
    other_factors: Floats,
    prior: Floats,
    start: Floats,
    steps: int,
) -> Floats:
    """For each row, minimise  |x − x₀|² + Σᵢ |wᵢ| (sign(wᵢ) − x·yᵢ)²  by conjugate gradients.

    x₀ is the row's prior, and yᵢ the factors of what it touched. This is confidence-weighted ALS
    with the other side whitened (YᵀY + λI = I), which turns the pull of all that the row did
    not touch into the plain |x|², and makes a few steps enough.
    """
    size = other_factors.shape[1]
    solved = start.copy()
    r, p, ap = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(offsets) - 1):
        x = solved[row]
        touched, w = (
            others[offsets[row] : offsets[row + 1]],
            weights[offsets[row] : offsets[row + 1]],
        )
        for k in range(size):
            r[k] = prior[row, k] - x[k]
        for i in range(len(touched)):
            if w[i] != 0:
                y = other_factors[touched[i]]
                _add(r, w[i] - abs(w[i]) * dot(x, y), y)
        p[:] = r
        error = dot(r, r)
        enough = max(error * np.float32(1e-7), np.float32(1e-20))
        for _ in range(steps):
            if error <= enough:
                break
            ap[:] = p
            for i in range(len(touched)):
                if w[i] != 0:
                    y = other_factors[touched[i]]
                    _add(ap, abs(w[i]) * dot(p, y), y)
            stride = error / dot(p, ap)
            _add(x, stride, p)
            _add(r, -stride, ap)
            previous, error = error, dot(r, r)
            for k in range(size):
                p[k] = r[k] + error / previous * p[k]
    return solved


@kernel
def dot(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@kernel
def _add(target: Floats, times: np.float32, vector: Floats) -> None:
    for k in range(len(target)):
        target[k] += times * vector[k]
