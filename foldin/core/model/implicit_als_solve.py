"""The row solve of the picking head: one side's vectors, with the other side held fixed."""

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel

EXACT = 40
"""Conjugate-gradient steps that are enough to converge from any start."""


@kernel
def solve_als(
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
        x, entries = solved[row], slice(offsets[row], offsets[row + 1])
        touched, w = others[entries], weights[entries]
        for k in range(size):
            r[k] = x[k] - prior[row, k]
        _add_pulls(r, x, touched, w, other_factors, np.float32(1))
        for k in range(size):
            p[k] = r[k] = -r[k]
        error = dot(r, r)
        enough = max(error * np.float32(1e-7), np.float32(1e-20))
        for _ in range(steps):
            if error <= enough:
                break
            for k in range(size):
                ap[k] = p[k]
            _add_pulls(ap, p, touched, w, other_factors, np.float32(0))
            stride = error / dot(p, ap)
            for k in range(size):
                x[k] += stride * p[k]
                r[k] -= stride * ap[k]
            previous, error = error, dot(r, r)
            for k in range(size):
                p[k] = r[k] + error / previous * p[k]
    return solved


@kernel
def _add_pulls(
    total: Floats, x: Floats, touched: Codes, w: Floats, y: Floats, target: np.float32
) -> None:
    """total += Σᵢ (|wᵢ| x·yᵢ − target wᵢ) yᵢ. Four at a time, which share their loads and sums."""
    n, zero = len(touched), np.float32(0)
    for i in range(0, n, 4):
        a, b, c, d = (
            touched[i],
            touched[min(i + 1, n - 1)],
            touched[min(i + 2, n - 1)],
            touched[min(i + 3, n - 1)],
        )
        wa, wb = w[i], w[i + 1] if i + 1 < n else zero
        wc, wd = w[i + 2] if i + 2 < n else zero, w[i + 3] if i + 3 < n else zero
        if wa == wb == wc == wd == 0:
            continue
        sa = sb = sc = sd = zero
        for k in range(len(x)):
            sa, sb = sa + x[k] * y[a, k], sb + x[k] * y[b, k]
            sc, sd = sc + x[k] * y[c, k], sd + x[k] * y[d, k]
        sa, sb = abs(wa) * sa - target * wa, abs(wb) * sb - target * wb
        sc, sd = abs(wc) * sc - target * wc, abs(wd) * sd - target * wd
        for k in range(len(x)):
            total[k] += sa * y[a, k] + sb * y[b, k] + sc * y[c, k] + sd * y[d, k]


@kernel
def dot(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
