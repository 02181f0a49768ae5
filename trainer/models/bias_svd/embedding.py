"""Embeddings of who interacted with what, whatever the rating: the features of the priors."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Floats
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.models.svd import singular_vectors

SIZE = 48


def embed_touches(
    touched: Partitioned[Rows], item_count: int, seed: int
) -> tuple[ItemVectors, Floats]:
    """Embed items by an SVD of the interaction matrix, with busy users and items damped.

    Returns the embeddings, and each item's prior features. Like a user's, those are 1, log(1 + n),
    and Σ the embeddings of its n users / √n.
    """
    counts = touched.map(lambda rows: np.bincount(rows.entries, minlength=item_count)).sum()
    damping = (counts.astype(np.float32) + 5) ** -0.25
    matrix = touched.map(partial(_damped, item_damping=damping)).cached()
    _, scaled_right, right = singular_vectors(matrix, item_count, SIZE, seed)

    features = np.ones((item_count, 2 + SIZE), np.float32)
    features[:, 1] = np.log1p(counts)
    features[:, 2:] = scaled_right[:, :SIZE]
    features[:, 2:] /= (damping * np.sqrt(np.maximum(counts, 1)))[:, None]
    return ItemVectors.of(right[:, :SIZE] * damping[:, None]), features


def _damped(touched: Rows, item_damping: Floats) -> csr_array:
    user_damping = np.maximum(touched.lengths, 1).astype(np.float32) ** -0.5
    values = np.repeat(user_damping, touched.lengths) * item_damping[touched.entries]
    return csr_array((values, touched.entries, touched.offsets), (len(touched), len(item_damping)))
