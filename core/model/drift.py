"""Biases that wander in time: a user's mood in one sitting or on one day, an item's over years.

Each is an Ornstein-Uhlenbeck process f with Cov(f(s), f(t)) = variance · exp(−|s − t| / scale).
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Codes, Floats, Longs, frozen
from core.kernel import kernel
from core.records import DAY, HOUR, MINUTE, NO_TIME

USER_SCALES = np.array([MINUTE, 30 * MINUTE, 24 * HOUR, 90 * DAY], np.float64)
ITEM_PERIOD = 182 * DAY
ITEM_SCALES = np.array([4 * ITEM_PERIOD], np.float64)


@dataclass(frozen=True, eq=False)
class ItemDrift:
    """Each item's bias in each half-year in which it was rated."""

    offsets: Longs
    periods: Longs
    biases: Floats

    def at(self, items: Codes, times: Longs) -> Floats:
        known = frozen(self.offsets), frozen(self.periods), frozen(self.biases)
        return _item_drift(*known, items, period_of(times))


@kernel
def _item_drift(offsets: Longs, periods: Longs, biases: Floats, items: Codes, at: Longs) -> Floats:
    out = np.zeros(len(items), np.float32)
    for j, item in enumerate(items):
        if 0 <= item < len(offsets) - 1:
            start, end = offsets[item], offsets[item + 1]
            out[j] = drift_at(periods[start:end], biases[start:end], ITEM_SCALES[0], at[j])
    return out


@kernel
def user_drift(rated_at: Longs, drift: Floats, at: Longs) -> Floats:
    out = np.zeros(len(at), np.float32)
    for j, time in enumerate(at):
        for level, scale in enumerate(USER_SCALES):
            out[j] += drift_at(rated_at, drift[:, level], scale, time)
    return out


@kernel
def decays(times: Longs, scale: float) -> Floats:
    """How much of the bias at each time carries over from the time before."""
    out = np.zeros(len(times), np.float32)
    for j in range(1, len(times)):
        gap = np.float32((times[j] - times[j - 1]) / scale)
        if gap < 12:
            out[j] = np.exp(-gap)
    return out


@kernel
def smooth(
    residual: Floats, noise: float, decay: Floats, variance: float, bias: Floats
) -> tuple[float, float]:
    """Refit `bias` to `residual + bias` by a Kalman filter and a backward pass. Updates both.

    Returns fᵀK⁻¹f, and Σ posterior variance / noise: how many observations the bias has used up.
    """
    n = len(residual)
    predicted, filtered = np.empty(n), np.empty(n)
    mean, spread = 0.0, 0.0
    for j in range(n):
        a = decay[j]
        residual[j] += bias[j]
        predicted[j] = a * a * (spread - variance) + variance
        gain = predicted[j] / (predicted[j] + noise)
        mean = a * mean + gain * (residual[j] - a * mean)
        spread = gain * noise
        bias[j], filtered[j] = mean, spread
    used = spread
    for j in range(n - 2, -1, -1):
        a = decay[j + 1]
        gain = filtered[j] * a / predicted[j + 1]
        bias[j] += gain * (bias[j + 1] - a * bias[j])
        spread = filtered[j] + gain * gain * (spread - predicted[j + 1])
        used += spread
    energy = 0.0
    for j in range(n):
        residual[j] -= bias[j]
        energy += bias[j] * residual[j]
    return energy / noise, used / noise


@kernel
def drift_at(known_times: Longs, known: Floats, scale: float, time: int) -> float:
    """The bias at any time, from its values at the nearest known time on each side."""
    if time == NO_TIME:
        return 0.0
    after = np.searchsorted(known_times, time)
    if after < len(known) and known_times[after] == time:
        return float(known[after])
    a = left = b = right = 0.0
    if after > 0:
        a, left = np.exp((known_times[after - 1] - time) / scale), known[after - 1]
    if after < len(known):
        b, right = np.exp((time - known_times[after]) / scale), known[after]
    return float((a * (1 - b * b) * left + b * (1 - a * a) * right) / (1 - a * a * b * b))


@kernel
def period_of(times: Longs) -> Longs:
    """An item's bias is constant within a half-year, which keeps it small in the model."""
    return np.where(times == NO_TIME, NO_TIME, times // ITEM_PERIOD * ITEM_PERIOD)
