"""The least-squares step of implicit ALS: one side's factors, with the other side's fixed."""

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import dot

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
    """For each row, minimise this by conjugate gradients, from `start`:

        |x − x₀|² + Σᵢ |wᵢ| (sign(wᵢ) − x·yᵢ)²

    x₀ is the row's prior, and yᵢ the factors of its entries. The other side must be whitened (YᵀY +
    λI = I). That turns the loss over all the missing entries into the plain |x|², and makes a few
    steps enough.
    """
    size = other_factors.shape[1]
    solved = start.copy()
    r, p, ap = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(offsets) - 1):
        x, entries = solved[row], slice(offsets[row], offsets[row + 1])
        columns, w = others[entries], weights[entries]
        for k in range(size):
            r[k] = x[k] - prior[row, k]
        _add_gradient(r, x, columns, w, other_factors, np.float32(1))
        for k in range(size):
            p[k] = r[k] = -r[k]
        error = dot(r, r)
        enough = max(error * np.float32(1e-7), np.float32(1e-20))
        for _ in range(steps):
            if error <= enough:
                break
            for k in range(size):
                ap[k] = p[k]
            _add_gradient(ap, p, columns, w, other_factors, np.float32(0))
            step_size = error / dot(p, ap)
            for k in range(size):
                x[k] += step_size * p[k]
                r[k] -= step_size * ap[k]
            previous, error = error, dot(r, r)
            for k in range(size):
                p[k] = r[k] + error / previous * p[k]
    return solved


@kernel
def _add_gradient(
    total: Floats, x: Floats, columns: Codes, w: Floats, y: Floats, target: np.float32
) -> None:
    """total += Σᵢ (|wᵢ| x·yᵢ − target wᵢ) yᵢ, four entries at a time so that they share loads."""
    n, zero = len(columns), np.float32(0)
    for i in range(0, n, 4):
        a, b, c, d = (
            columns[i],
            columns[min(i + 1, n - 1)],
            columns[min(i + 2, n - 1)],
            columns[min(i + 3, n - 1)],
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
