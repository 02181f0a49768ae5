"""A start for the sweeps where SGD cannot see all the ratings: their leading singular vectors.

SGD on a thin sample finds no factors, and the sweeps' priors then shrink every factor to nothing.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.arrays import Doubles, Floats
from foldin.core.numeric.rows import Rows
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.models.svd import singular_vectors

_BIAS_SHRINK, _DAMPING = 5, 10  # in ratings
_STRONGEST = 0.5  # the deviation of the first factor, a little over what SGD usually finds


def spectral_start(
    ratings: Partitioned[Rows], scale: Scale, item_count: int, settings: TrainingSettings
) -> Floats:
    """Each item's factors and bias."""
    counts, sums = ratings.map(partial(_totals, scale=scale, item_count=item_count)).sum().T
    bias, damping = sums / (counts + _BIAS_SHRINK), (counts + _DAMPING) ** -0.5
    matrix = ratings.map(partial(_residuals, scale=scale, bias=bias, damping=damping)).cached()
    found = singular_vectors(matrix, item_count, settings.factors, settings.seed)

    strengths = np.linalg.norm(found.scaled_right[:, : settings.factors], axis=0)
    sizes = _STRONGEST * np.sqrt(counts.sum()) * strengths / (strengths.max() + 1e-30)
    factors = found.right[:, : settings.factors] * damping[:, None] * sizes
    return np.column_stack([factors, bias]).astype(np.float32)


def _totals(ratings: Rows, scale: Scale, item_count: int) -> Doubles:
    items, values = ratings.entries["item"], scale.standardise(ratings.entries["value"])
    return np.column_stack([np.bincount(items, each, item_count) for each in (None, values)])


def _residuals(ratings: Rows, scale: Scale, bias: Doubles, damping: Doubles) -> csr_array:
    """What both sides' biases leave unexplained. Busy users and items are damped."""
    users, items, counts = ratings.owners(), ratings.entries["item"].copy(), ratings.lengths
    left = scale.standardise(ratings.entries["value"]) - bias[items]
    left -= (np.bincount(users, left, len(counts)) / (counts + _BIAS_SHRINK))[users]
    left *= damping[items] * ((counts + _DAMPING) ** -0.5)[users]
    return csr_array((left.astype(np.float32), items, ratings.offsets), (len(counts), len(bias)))
