"""Biases that drift in time: a user's within a session or a day, and an item's over years.

Each is an Ornstein-Uhlenbeck process f with Cov(f(s), f(t)) = variance · exp(−|s − t| / scale).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldin.core.data.records import DAY, HOUR, MINUTE, NO_TIME
from foldin.core.numeric.arrays import Codes, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel

USER_SCALES = np.array([MINUTE, 30 * MINUTE, 24 * HOUR, 90 * DAY], np.float64)
ITEM_PERIOD = 182 * DAY
ITEM_SCALES = np.array([4 * ITEM_PERIOD], np.float64)
_FORGOTTEN = np.float32(12)  # time scales


@dataclass(frozen=True, eq=False)
class ItemDrift:
    """Each item's bias in each half-year in which it was rated."""

    offsets: Longs
    periods: Longs
    biases: Floats

    def at(self, items: Codes, times: Longs) -> Floats:
        """Each item's drift at the matching time."""
        return _item_drift(*self._tables, items, times)

    @cached_property
    def _tables(self) -> tuple[Longs, Longs, Floats]:
        return frozen(self.offsets), frozen(self.periods), frozen(self.biases)


@kernel
def _item_drift(offsets: Longs, periods: Longs, biases: Floats, items: Codes, at: Longs) -> Floats:
    out, at = np.zeros(len(items), np.float32), period_of(at)
    for j, item in enumerate(items):
        if 0 <= item < len(offsets) - 1:
            start, end = offsets[item], offsets[item + 1]
            out[j] = drift_at(periods[start:end], biases[start:end], ITEM_SCALES[0], at[j])
    return out


@kernel
def user_drift(rated_at: Longs, drift: Floats, at: Longs) -> Floats:
    """The sum of a user's drifts at each time in `at`, from their values at the user's ratings."""
    out = np.zeros(len(at), np.float32)
    for j, time in enumerate(at):
        for level, scale in enumerate(USER_SCALES):
            out[j] += drift_at(rated_at, drift[:, level], scale, time)
    return out


@kernel
def plan_smoothing(
    times: Longs, scale: float, variance: float, noise: float
) -> tuple[Floats, float]:
    """The gains of a Kalman smoother, which depend only on when the ratings came.

    Also Σ posterior variance / noise: how many of the observations the bias uses up.
    """
    n = len(times)
    gains = np.zeros((n, 3), np.float32)  # carried over from the last; of the filter; backwards
    predicted, filtered = np.empty(n, np.float32), np.empty(n, np.float32)
    prior, blur, spread = np.float32(variance), np.float32(noise), np.float32(0)
    for j in range(n):
        gap = np.float32((times[j] - times[j - 1]) / scale) if j else _FORGOTTEN
        predicted[j] = prior
        if gap < _FORGOTTEN:
            gains[j, 0] = carried = np.exp(-gap)
            predicted[j] += carried * carried * (spread - prior)
        gains[j, 1] = predicted[j] / (predicted[j] + blur)
        filtered[j] = spread = gains[j, 1] * blur
    used = spread
    for j in range(n - 2, -1, -1):
        gains[j, 2] = back = filtered[j] * gains[j + 1, 0] / predicted[j + 1]
        spread = filtered[j] + back * back * (spread - predicted[j + 1])
        used += spread
    return gains, float(used / noise)


@kernel
def smooth(residual: Floats, gains: Floats, bias: Floats) -> None:
    """One pass of the Kalman smoother: refit `bias` to `residual + bias`, and update both."""
    mean = np.float32(0)
    for j in range(len(residual)):
        residual[j] += bias[j]
        bias[j] = mean = (
            gains[j, 1] * residual[j] + (gains[j, 0] - gains[j, 0] * gains[j, 1]) * mean
        )
    residual[-1] -= mean
    for j in range(len(residual) - 2, -1, -1):
        bias[j] = mean = bias[j] - gains[j, 2] * gains[j + 1, 0] * bias[j] + gains[j, 2] * mean
        residual[j] -= mean


@kernel
def drift_at(known_times: Longs, known: Floats, scale: float, time: int) -> float:
    """Interpolate a drift at `time`, from its values at the nearest known time on each side."""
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
    """The start of each time's half-year. An item has one bias for each, to save space."""
    return np.where(times == NO_TIME, NO_TIME, times // ITEM_PERIOD * ITEM_PERIOD)
