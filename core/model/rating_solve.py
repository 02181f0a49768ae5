"""The row solve of the rating head: one side's posterior, with the other side's held fixed.

Users and items take turns through the same code. A vector is the factors and then the bias.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Codes, Doubles, Floats, Longs
from core.kernel import kernel
from core.model.drift import decays, smooth
from core.records import NO_TIME


class Observed(NamedTuple):
    """Rows of ratings in time order, standardised, and less the other side's drift."""

    offsets: Longs
    others: Codes
    values: Floats
    times: Longs


class OtherSide(NamedTuple):
    means: Floats
    variances: Floats
    reliability: Floats
    """Divides the noise of each other row's ratings."""


class Prior(NamedTuple):
    precision: Floats
    noise: float
    drift_scales: Doubles
    drift_variances: Floats
    noise_certainty: float
    """How many ratings it takes to move a row's own noise halfway from `noise`."""


class Posterior(NamedTuple):
    means: Floats
    variances: Floats
    reliability: Floats
    squared_error: Floats
    """Each row's expected squared error, weighted by the other side's reliability."""
    drift: Floats
    """For each rating and time scale."""
    drift_energy: Floats
    """For each row and time scale: fᵀK⁻¹f, and the degrees of freedom that f takes."""
    drift_freedom: Floats


def solve_ratings(
    observed: Observed, other: OtherSide, prior_means: Floats, prior: Prior, rounds: int
) -> Posterior:
    """For each row, the Gaussian posterior of x = (p, b) in

        rⱼ = p·qⱼ + b + cⱼ + Σₗ fₗ(tⱼ) + εⱼ,    x ~ N(prior mean, diag(precision)⁻¹)

    where (qⱼ, cⱼ) is the other side's vector, itself uncertain, and fₗ are the row's drifts. Each
    round solves for x, then for each drift, then for the row's own noise.
    """
    rows, scales = len(observed.offsets) - 1, len(prior.drift_scales)
    out = Posterior(
        means=prior_means.copy(),
        variances=np.empty_like(prior_means),
        reliability=np.ones(rows, np.float32),
        squared_error=np.zeros(rows, np.float32),
        drift=np.zeros((len(observed.others), scales), np.float32),
        drift_energy=np.zeros((rows, scales), np.float32),
        drift_freedom=np.zeros((rows, scales), np.float32),
    )
    _solve_rows(observed, other, prior, rounds, out)
    return out


@kernel
def _solve_rows(
    observed: Observed, other: OtherSide, prior: Prior, rounds: int, out: Posterior
) -> None:
    for row in range(len(observed.offsets) - 1):
        if observed.offsets[row] == observed.offsets[row + 1]:
            for k, precision in enumerate(prior.precision):
                out.variances[row, k] = 1 / precision
        else:
            _solve_row(row, observed, other, prior, rounds, out)


@kernel
def _solve_row(
    row: int, observed: Observed, other: OtherSide, prior: Prior, rounds: int, out: Posterior
) -> None:
    start, end = observed.offsets[row], observed.offsets[row + 1]
    n, size = end - start, len(prior.precision)
    x, x_variance = out.means[row], out.variances[row]
    prior_mean = x.copy()

    # Scaling each rating by the root of its reliability makes this an unweighted regression.
    design, root = np.empty((n, size), np.float32), np.empty(n, np.float32)
    target, spread = np.empty(n, np.float32), np.zeros(size, np.float32)
    for j in range(n):
        index = observed.others[start + j]
        weight = other.reliability[index]
        root[j] = np.sqrt(weight)
        for k in range(size):
            design[j, k] = root[j] * other.means[index, k]
            spread[k] += weight * other.variances[index, k]
        design[j, -1] = root[j]
        target[j] = observed.values[start + j] - other.means[index, -1]
    bias_spread, spread[-1] = spread[-1], 0
    gram = np.dot(design.T, design)

    timed = np.searchsorted(observed.times[start:end], NO_TIME + 1)
    drifting = [level for level, v in enumerate(prior.drift_variances) if v > 0 and timed < n]
    decay = [
        decays(observed.times[start + timed : end], prior.drift_scales[level]) for level in drifting
    ]
    drift = np.zeros((len(drifting), n - timed), np.float32)

    system, rhs = np.empty((size, size), np.float32), np.empty(size, np.float32)
    residual, noise = np.empty(n, np.float32), np.empty(n - timed, np.float32)
    for _ in range(rounds):
        trust = np.float32(out.reliability[row] / prior.noise)
        for j in range(n):
            residual[j] = target[j] * root[j]
        evidence = np.dot(residual, design)
        for k in range(size):
            for m in range(size):
                system[k, m] = trust * gram[k, m]
            system[k, k] += trust * spread[k] + prior.precision[k]
            rhs[k] = trust * evidence[k] + prior.precision[k] * prior_mean[k]
        _solve_gaussian(system, rhs, x, x_variance)
        fitted = np.dot(design, x)
        for j in range(n):
            residual[j] = target[j] - fitted[j] / root[j]

        freedom, uncertainty = 0.0, bias_spread
        for k in range(size):
            freedom += 1 - prior.precision[k] * x_variance[k]
            uncertainty += spread[k] * x[k] * x[k]

        left, kept = residual[timed:], target[timed:]
        for j in range(n - timed):
            noise[j] = 1 / (trust * root[timed + j] ** 2)
        for place, level in enumerate(drifting):
            f, energy = drift[place], 0.0
            for j in range(n - timed):
                left[j] += f[j]
                kept[j] += f[j]
            used = smooth(left, noise, decay[place], prior.drift_variances[level], f)
            for j in range(n - timed):
                left[j] -= f[j]
                kept[j] -= f[j]
                energy += f[j] * left[j] / noise[j]
                out.drift[start + timed + j, level] = f[j]
            out.drift_energy[row, level], out.drift_freedom[row, level] = energy, used
            freedom += used

        error = uncertainty + freedom / trust
        for j in range(n):
            error += (residual[j] * root[j]) ** 2
        out.squared_error[row] = error
        out.reliability[row] = (prior.noise_certainty + n) / (
            prior.noise_certainty + error / prior.noise
        )


@kernel
def _solve_gaussian(precision: Floats, rhs: Floats, mean: Floats, variance: Floats) -> None:
    """mean = precision⁻¹ rhs and variance = diag(precision⁻¹), by Gauss-Jordan in place.

    Whole-row updates suit SIMD, and at these sizes they beat a call to LAPACK.
    """
    size = len(rhs)
    pivot_row = np.empty(size, np.float32)
    for k in range(size):
        inverse = np.float32(1) / precision[k, k]
        precision[k, k] = 1
        for m in range(size):
            pivot_row[m] = precision[k, m] * inverse
        for i in range(size):
            factor = precision[i, k]
            precision[i, k] = 0
            for m in range(size):
                precision[i, m] -= factor * pivot_row[m]
        for m in range(size):
            precision[k, m] = pivot_row[m]
    for k in range(size):
        total = np.float32(0)
        for m in range(size):
            total += precision[k, m] * rhs[m]
        mean[k], variance[k] = total, precision[k, k]
