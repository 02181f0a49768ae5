"""The inner step of SGD, in two forms. Each passes once over some ratings, changes the weights
in place, and returns the sum of the squared errors that it met.

For a rating r of user u and item i, with learning rate η and regularization λ:

    e = r − (b_u + b_i + p_u·q_i)
    p_u += η (e q_i − λ p_u)        b_u += η (e − λ b_u)
    q_i += η (e p_u − λ q_i)        b_i += η (e − λ b_i)
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from core.kernel import kernel
from trainer.fit.rating.sgd_blocks import Ratings

Floats = NDArray[np.float32]

BATCH = 1024


class Weights(NamedTuple):
    user_factors: Floats
    item_factors: Floats
    user_bias: Floats
    item_bias: Floats


Step = Callable[[Ratings, Weights, float, float], float]


@kernel
def kernel_step(ratings: Ratings, weights: Weights, rate: float, regularization: float) -> float:
    """One rating at a time."""
    p, q, user_bias, item_bias = weights
    eta, keep = np.float32(rate), np.float32(1 - rate * regularization)
    squared_error = 0.0
    for rating in ratings:
        # Unsigned, so that the compiled code need not check for an index from the end.
        u, i = np.uint32(rating["user"]), np.uint32(rating["item"])
        dot = np.float32(0)
        for k in range(p.shape[1]):
            dot += p[u, k] * q[i, k]
        error = rating["value"] - user_bias[u] - item_bias[i] - dot
        squared_error += error * error
        pull = eta * error
        user_bias[u] = keep * user_bias[u] + pull
        item_bias[i] = keep * item_bias[i] + pull
        for k in range(p.shape[1]):
            p[u, k], q[i, k] = keep * p[u, k] + pull * q[i, k], keep * q[i, k] + pull * p[u, k]
    return squared_error


def numpy_step(ratings: Ratings, weights: Weights, rate: float, regularization: float) -> float:
    """A mini-batch at a time."""
    p, q, user_bias, item_bias = weights
    squared_error = 0.0
    with np.errstate(over="ignore", invalid="ignore"):  # the caller undoes an epoch that diverges
        for start in range(0, len(ratings), BATCH):
            batch = ratings[start : start + BATCH]
            users, items = batch["user"], batch["item"]
            p_rows, q_rows = p[users], q[items]
            dots = np.vecdot(p_rows, q_rows)
            errors = batch["value"] - user_bias[users] - item_bias[items] - dots
            squared_error += float(np.square(errors).sum())
            _descend(p, user_bias, users, q_rows, errors, rate, regularization)
            _descend(q, item_bias, items, p_rows, errors, rate, regularization)
    return squared_error


def _descend(
    factors: Floats,
    bias: Floats,
    ids: NDArray[np.int32],
    partners: Floats,
    errors: Floats,
    rate: float,
    regularization: float,
) -> None:
    """Move each row of one side along the sum of its gradients in the batch.

    They were all taken at one point, so a row with many would overshoot at the full rate. Its
    rate is capped at 1 / (a bound on the curvature of its loss), from which it cannot.
    """
    rows, slots, counts = np.unique(ids, return_inverse=True, return_counts=True)
    curvature = np.bincount(slots, np.vecdot(partners, partners) + 1 + regularization)
    rates = np.minimum(rate, 1 / curvature).astype(np.float32)
    keep = (1 - rates * counts * regularization).astype(np.float32)
    pulls = csc_array((rates[slots] * errors, slots, np.arange(len(ids) + 1)))
    factors[rows] = keep[:, None] * factors[rows] + pulls @ partners
    bias[rows] = keep * bias[rows] + np.bincount(slots, pulls.data)


@kernel
def squared_error(ratings: Ratings, weights: Weights) -> float:
    p, q, user_bias, item_bias = weights
    total = 0.0
    for rating in ratings:
        u, i = rating["user"], rating["item"]
        guess = user_bias[u] + item_bias[i]
        for k in range(p.shape[1]):
            guess += p[u, k] * q[i, k]
        total += (rating["value"] - guess) ** 2
    return total
