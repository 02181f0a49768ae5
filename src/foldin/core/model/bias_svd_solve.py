"""BiasSVD's variational Bayesian step: one side's posterior, with the other side's fixed.

Users and items take turns through the same code. A user's vector is (p, slope, b_user), an item's
is (q, b_item), and a rating is p·q + slope b_item + b_user.
"""

from typing import NamedTuple

import numpy as np

from foldin.core.data.records import NO_TIME
from foldin.core.model.drift import plan_smoothing, smooth
from foldin.core.numeric.arrays import Codes, Doubles, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import invert
from foldin.core.numeric.prefetch import prefetch_rows

_ROUNDS = 3
_LOOKAHEAD = 8  # ratings
_USUAL_RATINGS = 25
"""The strength, in ratings, of the prior that a user's noise is the usual one."""
_FEW_RATERS = 200
"""Past this many ratings of an item the weights fade to 1, since noise has averaged out."""


class Observed(NamedTuple):
    """Rows of ratings in time order, standardised, and less the other side's drift."""

    offsets: Longs
    others: Codes
    values: Floats
    times: Longs


class OtherSide(NamedTuple):
    """The posteriors of the side that is held fixed."""

    means: Floats
    variances: Floats
    weights: Floats = frozen(np.zeros(0, np.float32))
    """The weight of each row's ratings. Empty means 1 for all."""


class Prior(NamedTuple):
    """The precision of a row's vector, the noise's variance, and each drift's process."""

    precision: Floats
    noise: float
    drift_scales: Doubles
    drift_variances: Floats


class Posterior(NamedTuple):
    """The solution, with a row for each user or item."""

    means: Floats
    variances: Floats
    squared_error: Floats
    """Each row's expected sum of squared errors."""
    drift: Floats
    """For each rating and time scale."""
    drift_energy: Floats
    """For each row and time scale: fᵀK⁻¹f, and the degrees of freedom that f takes."""
    drift_freedom: Floats


def solve_ratings(
    observed: Observed, other: OtherSide, prior_means: Floats, prior: Prior
) -> Posterior:
    """For each row, the Gaussian posterior of its vector x in

        rⱼ = x·yⱼ + cⱼ + Σₗ fₗ(tⱼ) + εⱼ,    x ~ N(prior mean, diag(precision)⁻¹)

    where yⱼ and cⱼ come from the other side's vector, itself uncertain, and fₗ are the row's
    drifts. Each equation, but for its drifts, is scaled by the root of the other side's weight.
    It solves for x and for each drift in turn, a few times over.
    """
    rows, scales = len(observed.offsets) - 1, len(prior.drift_scales)
    out = Posterior(
        means=prior_means.copy(),
        variances=np.empty_like(prior_means),
        squared_error=np.zeros(rows, np.float32),
        drift=np.zeros((len(observed.others), scales), np.float32),
        drift_energy=np.zeros((rows, scales), np.float32),
        drift_freedom=np.zeros((rows, scales), np.float32),
    )
    _solve_rows(observed, other, prior, out)
    return out


def user_weights(users: Posterior, offsets: Longs, noise: float) -> Floats:
    """Each user's weight: the usual noise over their own, so that erratic raters count less."""
    errors = users.squared_error / noise
    return np.asarray((_USUAL_RATINGS + np.diff(offsets)) / (_USUAL_RATINGS + errors), np.float32)


@kernel
def _solve_rows(observed: Observed, other: OtherSide, prior: Prior, out: Posterior) -> None:
    for row in range(len(observed.offsets) - 1):
        if observed.offsets[row] == observed.offsets[row + 1]:
            for k, precision in enumerate(prior.precision):
                out.variances[row, k] = 1 / precision
        else:
            _solve_row(row, observed, other, prior, out)


@kernel
def _solve_row(
    row: int, observed: Observed, other: OtherSide, prior: Prior, out: Posterior
) -> None:
    """Solve one row by backfitting, and write it to `out`. `beta` is 1 / the noise's variance."""
    start, end = observed.offsets[row], observed.offsets[row + 1]
    n, size, beta = end - start, len(prior.precision), np.float32(1 / prior.noise)
    design, residual, spread = _gather(
        observed.others[start:end], observed.values[start:end], other, size
    )

    covariance = np.dot(design.T, design)
    for k in range(size):
        for m in range(size):
            covariance[k, m] *= beta
        covariance[k, k] += beta * spread[k] + prior.precision[k]
    invert(covariance)

    times = observed.times[start:end]
    timed = np.searchsorted(times, NO_TIME + 1)
    drifting = [level for level, v in enumerate(prior.drift_variances) if v > 0 and timed < n]
    plans = [
        plan_smoothing(
            times[timed:], prior.drift_scales[level], prior.drift_variances[level], prior.noise
        )
        for level in drifting
    ]
    drift = np.zeros((len(drifting), n - timed), np.float32)

    # Each step corrects x, or one drift, by what is left unexplained so far.
    x, prior_mean = np.zeros(size, np.float32), out.means[row]
    for _ in range(_ROUNDS if drifting else 1):
        gradient = np.dot(residual, design)
        for k in range(size):
            gradient[k] = beta * (gradient[k] - spread[k] * x[k])
            gradient[k] += prior.precision[k] * (prior_mean[k] - x[k])
        step = np.dot(covariance, gradient)
        for k in range(size):
            x[k] += step[k]
        for j, change in enumerate(np.dot(design, step)):
            residual[j] -= change
        for place in range(len(drifting)):
            smooth(residual[timed:], plans[place][0], drift[place])

    error, freedom = spread[size:].sum() + np.dot(residual, residual), 0.0
    for k in range(size):
        out.means[row, k], out.variances[row, k] = x[k], covariance[k, k]
        error += spread[k] * x[k] ** 2
        freedom += 1 - prior.precision[k] * covariance[k, k]
    error += prior.noise * freedom
    for place, level in enumerate(drifting):
        # The smoother took x for known. Counting what x has used again would shrink drifts to 0.
        out.drift_energy[row, level] = beta * np.dot(drift[place], residual[timed:])
        out.drift_freedom[row, level] = plans[place][1] * max(1 - freedom / n, 0)
        error += prior.noise * out.drift_freedom[row, level]
        for j in range(n - timed):
            out.drift[start + timed + j, level] = drift[place, j]
    out.squared_error[row] = error


@kernel
def _gather(
    others: Codes, values: Floats, other: OtherSide, size: int
) -> tuple[Floats, Floats, Floats]:
    """The regression's rows and targets, and the summed variances of the other side's vectors.

    A user's rows are (q, b_item, 1). An item's are (p, slope), and b_user comes off its targets.
    """
    means, variances, weights = other
    width = means.shape[1]
    design, target = np.empty((len(others), size), np.float32), np.empty(len(others), np.float32)
    spread = np.zeros(max(size, width), np.float32)
    fading = _FEW_RATERS / (_FEW_RATERS + len(others))
    for j, index in enumerate(others):
        coming = others[min(j + _LOOKAHEAD, len(others) - 1)]
        prefetch_rows(means, coming, coming + 1)
        prefetch_rows(variances, coming, coming + 1)
        weight = np.float32(1 + fading * (weights[index] - 1) if len(weights) else 1)
        root = np.sqrt(weight)
        for k in range(min(size, width)):
            design[j, k] = root * means[index, k]
        for k in range(width):
            spread[k] += weight * variances[index, k]
        if width < size:
            target[j], design[j, width] = root * values[j], root
        else:
            target[j] = root * (values[j] - means[index, size])
    return design, target, spread
