"""Finds the scale of the ratings, in a way that no single user can move."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.arrays import Longs
from foldin.core.numeric.rows import Rows, joined_rows
from foldin.trainer.data.dataset import UserHistories
from foldin.trainer.data.partitioned import Partitioned, sampled_rows

_CROWD = 10
"""With fewer users than this, one user's marks may well be the only ones at an end of the scale."""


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
    users = np.count_nonzero(by_user.lengths)
    if users >= 3:
        by_user = _without_wild_ratings(by_user)
    if users >= _CROWD:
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


def _without_wild_ratings(by_user: Rows) -> Rows:
    """Drop the ratings that are ten times as large as those of nine users in ten."""
    sizes = np.abs(by_user.entries)
    usual = np.quantile(np.maximum.reduceat(sizes, _starts(by_user)), 0.9, method="lower")
    return by_user.keeping(sizes <= 10 * max(usual, 1))


def _within_shared_range(by_user: Rows) -> Rows:
    """Drop the ratings that are lower, or higher, than those of every other user."""
    ratings, starts = by_user.entries, _starts(by_user)
    low = np.partition(np.minimum.reduceat(ratings, starts), 1)[1]
    high = np.partition(np.maximum.reduceat(ratings, starts), -2)[-2]
    return by_user.keeping((ratings >= low) & (ratings <= high))


def _starts(by_user: Rows) -> Longs:
    return by_user.offsets[:-1][by_user.lengths > 0]
