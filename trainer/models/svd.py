"""A randomised truncated SVD of a partitioned sparse matrix (Halko, Martinsson and Tropp, 2011)."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from foldin.core.numeric.arrays import Floats
from foldin.trainer.data.partitioned import Partitioned

_SPARE = 8  # directions beyond those wanted make the leading ones converge sooner
_POWER_STEPS = 3


class Singular(NamedTuple):
    """A matrix M's leading singular vectors, and some spare ones. Those past its rank are zeros."""

    to_left: Floats
    """M times this gives the left ones."""
    scaled_right: Floats
    """Mᵀ times the left ones."""
    right: Floats


def singular_vectors(
    matrix: Partitioned[csr_array], columns: int, size: int, seed: int
) -> Singular:
    """Find `size` singular vectors by subspace iteration. Each partition has some of the rows."""
    right = np.random.default_rng(seed).standard_normal((columns, size + _SPARE), np.float32)
    for _ in range(_POWER_STEPS):
        scaled_right, gram = np.split(matrix.map(partial(_products, right=right)).sum(), [columns])
        rotation = _to_orthonormal(gram)
        to_left, scaled_right = right @ rotation, scaled_right @ rotation
        right = scaled_right @ _to_orthonormal(scaled_right.T @ scaled_right)
    return Singular(to_left, scaled_right, right)


def _products(rows: csr_array, right: Floats) -> Floats:
    """With L = M · right, returns MᵀL stacked on LᵀL."""
    left = rows @ right
    return np.vstack([rows.T @ left, left.T @ left])


def _to_orthonormal(gram: Floats) -> Floats:
    """The matrix that makes columns with this Gram matrix orthonormal, the strongest first."""
    strength, directions = np.linalg.eigh(gram.astype(float))
    strength, directions = strength[::-1], directions[:, ::-1]
    scale = np.where(strength > 1e-6 * strength[0], np.maximum(strength, 1e-30) ** -0.5, 0)
    return np.asarray(directions * scale, np.float32)
