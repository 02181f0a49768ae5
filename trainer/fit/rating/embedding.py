"""Low-rank pictures of who touched what, and of what items are about: the priors' features."""

import numpy as np
import scipy.sparse

from core.arrays import Floats
from core.model.rows import Rows

SIZE = 48
_SPARE = 8  # directions beyond those wanted make the leading ones converge sooner
_POWER_STEPS = 3


def embed_touches(touched: Rows, item_count: int, seed: int) -> tuple[Floats, Floats]:
    """What the mere fact of a rating says of users and of items. Busy ones are damped."""
    user_damping = np.maximum(touched.lengths, 1).astype(np.float32) ** -0.5
    popularity = np.bincount(touched.entries, minlength=item_count).astype(np.float32)
    item_damping = (popularity + 5) ** -0.25
    values = np.repeat(user_damping, touched.lengths) * item_damping[touched.entries]
    shape = len(touched), item_count
    matrix = scipy.sparse.csr_array((values, touched.entries, touched.offsets), shape)
    users, items = singular_vectors(matrix, SIZE, seed)
    return users * user_damping[:, None], items * item_damping[:, None]


def singular_vectors(matrix: scipy.sparse.csr_array, size: int, seed: int) -> tuple[Floats, Floats]:
    """The leading left and right ones, by subspace iteration. Those past the rank are zeros."""
    right = np.random.default_rng(seed).standard_normal(
        (matrix.shape[1], size + _SPARE), np.float32
    )
    for _ in range(_POWER_STEPS):
        left = _orthonormal(matrix @ right)
        right = _orthonormal(matrix.T @ left)
    return left[:, :size], right[:, :size]


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the columns' span, strongest direction first."""
    strength, directions = np.linalg.eigh((columns.T @ columns).astype(float))
    strength, directions = strength[::-1], directions[:, ::-1]
    scale = np.where(strength > 1e-6 * strength[0], np.maximum(strength, 1e-30) ** -0.5, 0)
    return columns @ np.asarray(directions * scale, np.float32)
