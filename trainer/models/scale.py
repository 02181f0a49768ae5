"""Finds the scale of the ratings, in a way that no single user can move."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.rows import Rows, joined_rows
from foldin.trainer.data.dataset import UserHistories
from foldin.trainer.data.partitioned import Partitioned, sampled_rows

_CROWD = 10
"""With fewer users than this, it cannot be told who is the odd one, so all count."""


def rating_scale(users: Partitioned[UserHistories], seed: int) -> Scale | None:
    """The scale of as many ratings as the driver may hold. None where there are none."""
    size = users.sample_size

    def values(partition: UserHistories) -> Rows:
        sample = sampled_rows(partition.ratings, size, seed)
        return Rows(sample.offsets, sample.entries["value"])

    ratings = joined_rows(users.map(values).collect())
    return find_scale(ratings) if len(ratings.entries) else None


def find_scale(by_user: Rows) -> Scale:
    """The mean, deviation and range of ratings, less the few that lie far outside the rest."""
    if np.count_nonzero(by_user.lengths) >= _CROWD:
        by_user = _within_shared_range(_with_heaviest_user_thinned(by_user))
    ratings = by_user.entries
    low, high = np.quantile(ratings, [0.01, 0.99], method="nearest")
    margin = 2 * (high - low) or max(abs(high), 1)
    usual = ratings[(ratings >= low - margin) & (ratings <= high + margin)]
    deviation = float(usual.std()) if usual.min() < usual.max() else 1.0
    return Scale(float(usual.mean()), deviation, float(usual.min()), float(usual.max()))


def _with_heaviest_user_thinned(by_user: Rows) -> Rows:
    """Keep at most twice as many ratings of any user as the second heaviest has."""
    heaviest, limit = by_user.lengths.argmax(), 2 * np.partition(by_user.lengths, -2)[-2]
    keep = np.ones(len(by_user.entries), np.bool_)
    keep[by_user.offsets[heaviest] + limit : by_user.offsets[heaviest + 1]] = False
    return by_user.keeping(keep)


def _within_shared_range(by_user: Rows) -> Rows:
    """Drop the ratings that are lower, or higher, than those of every other user."""
    ratings, starts = by_user.entries, by_user.offsets[:-1][by_user.lengths > 0]
    low = np.partition(np.minimum.reduceat(ratings, starts), 1)[1]
    high = np.partition(np.maximum.reduceat(ratings, starts), -2)[-2]
    return by_user.keeping((ratings >= low) & (ratings <= high))
