"""Metrics of lists and ratings, and their standard errors."""

from collections.abc import Sequence

import numpy as np

from foldin.core.numeric.arrays import Array, Floats, Mask

Metrics = dict[str, float]


def ndcg(hits: Mask, wanted: int, k: int) -> float:
    """NDCG@k. `hits` marks, in a list's order, which items were among the `wanted`."""
    if not wanted:
        return 0.0
    discounts = 1 / np.log2(np.arange(2, k + 2))
    return float(discounts[: len(hits)] @ hits[:k] / discounts[:wanted].sum())


def diversity(tastes: Floats) -> float:
    """1 less the mean cosine between a list's items, given as unit vectors."""
    pairs = len(tastes) * (len(tastes) - 1)
    total = np.square(tastes.sum(axis=0)).sum() - np.square(tastes).sum()
    return float(1 - total / pairs) if pairs else 0.0


def mean_by_user(users: Sequence[int], values: Sequence[float]) -> tuple[float, float]:
    """The mean over users of each user's mean, and its standard error."""
    _, groups = np.unique(users, return_inverse=True)
    means = np.bincount(groups, values) / np.bincount(groups)
    # Scores lie in 0..1. The added 1 keeps a few equal ones from looking certain.
    return float(means.mean()), float(np.sqrt(means.var() * len(means) + 1) / len(means))


def root_mean_square(users: Array, errors: Array, weights: Array) -> tuple[float, float]:
    """The weighted RMSE, and its standard error.

    What one user adds to the RMSE, they add to its error too, so they alone cannot fail the gate.
    """
    squares = np.square(errors)
    rmse = float(np.sqrt(np.average(squares, weights=weights)))
    error = rmse / float(np.sqrt(len(errors)))  # few users can agree by chance
    if rmse and users.min() < users.max():
        error = max(error, standard_error(users, squares, weights) / (2 * rmse))
    return rmse, error


def standard_error(users: Array, values: Array, weights: Array) -> float:
    """The standard error of a weighted mean, clustered by user. It needs at least two users."""
    _, groups = np.unique(users, return_inverse=True)
    residuals = np.bincount(groups, weights * (values - np.average(values, weights=weights)))
    return float(
        np.sqrt(residuals @ residuals * len(residuals) / (len(residuals) - 1)) / weights.sum()
    )
