"""Finds the scale of the ratings."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.arrays import Array, joined
from foldin.trainer.data.dataset import UserHistories
from foldin.trainer.data.partitioned import Partitioned, sampled_rows


def rating_scale(users: Partitioned[UserHistories], seed: int) -> Scale | None:
    """The scale of as many ratings as the driver may hold. None where there are none."""
    size = users.sample_size
    values = users.map(lambda part: sampled_rows(part.ratings, size, seed).entries["value"])
    ratings = joined(values.collect())
    return find_scale(ratings) if len(ratings) else None


def find_scale(ratings: Array) -> Scale:
    """The mean, deviation and range of ratings, less the few that lie far outside the rest."""
    low, high = np.quantile(ratings, [0.01, 0.99], method="nearest")
    margin = 2 * (high - low) or max(abs(high), 1)
    usual = ratings[(ratings >= low - margin) & (ratings <= high + margin)]
    deviation = float(usual.std()) if usual.min() < usual.max() else 1.0
    return Scale(float(usual.mean()), deviation, float(usual.min()), float(usual.max()))
