"""The inner step of SGD, in two forms. Each passes once over some ratings, changes both sides in
place, and returns the sum of the squared errors that it met.

For a rating r of user u and item i, with regularization λ:

    e = r − (b_u + b_i + p_u·q_i)
    p_u += η (e q_i − λ p_u)        b_u += η (e − λ b_u)
    q_i += η (e p_u − λ q_i)        b_i += η (e − λ b_i)

Each η is the learning rate times the pace of the weight that it moves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from foldin.core.numeric.arrays import Codes, Floats
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.prefetch import LINE_BYTES, prefetch_to_write
from foldin.trainer.models.bias_svd.sgd_blocks import Ratings

BATCH = 2048
LOOKAHEAD = 8  # ratings; about as long as a row takes to arrive from memory


class SgdWeights(NamedTuple):
    """The users or the items, one row each."""

    factors: Floats
    bias: Floats
    factor_pace: Floats
    bias_pace: Floats


SgdStep = Callable[[Ratings, SgdWeights, SgdWeights, float, float], float]


@kernel
def kernel_step(
    ratings: Ratings, users: SgdWeights, items: SgdWeights, rate: float, regularization: float
) -> float:
    """One rating at a time."""
    p, q = users.factors, items.factors
    eta, lam, one = np.float32(rate), np.float32(regularization), np.float32(1)
    row_bytes = p.strides[0]
    squared_error = 0.0
    for n in range(len(ratings)):
        coming = ratings[min(n + LOOKAHEAD, len(ratings) - 1)]
        for offset in range(0, row_bytes, LINE_BYTES):
            prefetch_to_write(p.ctypes.data + coming["user"] * row_bytes + offset)
            prefetch_to_write(q.ctypes.data + coming["item"] * row_bytes + offset)

        # Unsigned, so that the compiled code need not check for an index from the end.
        u, i = np.uint32(ratings[n]["user"]), np.uint32(ratings[n]["item"])
        dot = np.float32(0)
        for k in range(p.shape[1]):
            dot += p[u, k] * q[i, k]
        e = ratings[n]["value"] - users.bias[u] - items.bias[i] - dot
        squared_error += e * e

        users.bias[u] += eta * users.bias_pace[u] * (e - lam * users.bias[u])
        items.bias[i] += eta * items.bias_pace[i] * (e - lam * items.bias[i])
        eta_u, eta_i = eta * users.factor_pace[u], eta * items.factor_pace[i]
        keep_u, keep_i, pull_u, pull_i = one - eta_u * lam, one - eta_i * lam, eta_u * e, eta_i * e
        for k in range(p.shape[1]):
            p_uk, q_ik = p[u, k], q[i, k]
            p[u, k] = keep_u * p_uk + pull_u * q_ik
            q[i, k] = keep_i * q_ik + pull_i * p_uk
    return squared_error


def numpy_step(
    ratings: Ratings, users: SgdWeights, items: SgdWeights, rate: float, regularization: float
) -> float:
    """A mini-batch at a time."""
    squared_error = 0.0
    for start in range(0, len(ratings), BATCH):
        batch = ratings[start : start + BATCH]
        u, i = batch["user"], batch["item"]
        p, q = users.factors[u], items.factors[i]
        errors = batch["value"] - users.bias[u] - items.bias[i] - np.vecdot(p, q)
        squared_error += float(np.square(errors).sum())
        _descend(users, u, q, errors, rate, regularization)
        _descend(items, i, p, errors, rate, regularization)
    return squared_error


def _descend(
    side: SgdWeights,
    ids: Codes,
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
    factor_pace, bias_pace = side.factor_pace[rows], side.bias_pace[rows]
    factor_curvature = np.bincount(slots, np.vecdot(partners, partners) + regularization)
    curvature = factor_pace * factor_curvature + bias_pace * counts * (1 + regularization)
    rates = np.minimum(rate, 1 / curvature).astype(np.float32)

    shrink = (counts * regularization).astype(np.float32)
    errors_by_row = csc_array((errors, slots, np.arange(len(ids) + 1)))
    factor_descent = errors_by_row @ partners - shrink[:, None] * side.factors[rows]
    side.factors[rows] += (rates * factor_pace)[:, None] * factor_descent
    side.bias[rows] += rates * bias_pace * (np.bincount(slots, errors) - shrink * side.bias[rows])


@kernel
def squared_error(ratings: Ratings, users: SgdWeights, items: SgdWeights) -> float:
    total = 0.0
    for rating in ratings:
        u, i = rating["user"], rating["item"]
        prediction = users.bias[u] + items.bias[i]
        for k in range(users.factors.shape[1]):
            prediction += users.factors[u, k] * items.factors[i, k]
        total += (rating["value"] - prediction) ** 2
    return total
