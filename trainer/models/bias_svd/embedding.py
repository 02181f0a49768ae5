"""Low-rank pictures of who touched what, and of what items are about: the priors' features."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Floats
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.partitioned import Partitioned

SIZE = 48
_SPARE = 8  # directions beyond those wanted make the leading ones converge sooner
_POWER_STEPS = 3


class Singular(NamedTuple):
    """A matrix M's leading singular vectors, and some spare ones. Those past its rank are zeros."""

    to_left: Floats
    """M times this gives the left ones."""
    pulled: Floats
    """Mᵀ times the left ones."""
    right: Floats


def embed_touches(
    touched: Partitioned[Rows], item_count: int, seed: int
) -> tuple[ItemVectors, Floats]:
    """What the mere fact of a rating says. Busy users and items are damped.

    For each item: what it says of a user, and the features that its own users give it. Like a
    user's, these are 1, log(1 + n), and Σ the n others' embeddings / √n.
    """
    counts = touched.map(lambda rows: np.bincount(rows.entries, minlength=item_count)).sum()
    damping = (counts.astype(np.float32) + 5) ** -0.25
    matrix = touched.map(partial(_damped, item_damping=damping)).kept()
    _, pulled, right = singular_vectors(matrix, item_count, SIZE, seed)

    features = np.ones((item_count, 2 + SIZE), np.float32)
    features[:, 1] = np.log1p(counts)
    features[:, 2:] = pulled[:, :SIZE]
    features[:, 2:] /= (damping * np.sqrt(np.maximum(counts, 1)))[:, None]
    return ItemVectors.of(right[:, :SIZE] * damping[:, None]), features


def _damped(touched: Rows, item_damping: Floats) -> csr_array:
    user_damping = np.maximum(touched.lengths, 1).astype(np.float32) ** -0.5
    values = np.repeat(user_damping, touched.lengths) * item_damping[touched.entries]
    return csr_array((values, touched.entries, touched.offsets), (len(touched), len(item_damping)))


def singular_vectors(
    matrix: Partitioned[csr_array], columns: int, size: int, seed: int
) -> Singular:
    """By subspace iteration. Each part has some of the matrix's rows."""
    right = np.random.default_rng(seed).standard_normal((columns, size + _SPARE), np.float32)
    for _ in range(_POWER_STEPS):
        pulled, gram = np.split(matrix.map(partial(_there_and_back, right=right)).sum(), [columns])
        turn = _to_orthonormal(gram)
        to_left, pulled = right @ turn, pulled @ turn
        right = pulled @ _to_orthonormal(pulled.T @ pulled)
    return Singular(to_left, pulled, right)


def _there_and_back(rows: csr_array, right: Floats) -> Floats:
    """For L = M · right: MᵀL, and under it LᵀL."""
    left = rows @ right
    return np.vstack([rows.T @ left, left.T @ left])


def _to_orthonormal(gram: Floats) -> Floats:
    """Turns columns with this Gram matrix into a basis of their span, strongest direction first."""
    strength, directions = np.linalg.eigh(gram.astype(float))
    strength, directions = strength[::-1], directions[:, ::-1]
    scale = np.where(strength > 1e-6 * strength[0], np.maximum(strength, 1e-30) ** -0.5, 0)
    return np.asarray(directions * scale, np.float32)
