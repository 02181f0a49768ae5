"""The learned ranker: from an item's signals to the chance that it is the user's next pick."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Array, Floats
from core.kernel import kernel

UNBOUNDED = np.array([-100, 100], np.float32)


@dataclass(frozen=True, eq=False)
class Ranker:
    """logit = s·linear + max(0, s·hidden + hidden_bias)·output + offset.

    s is asinh of the signals: linear near 0, and logarithmic for counts. It is kept within
    its bounds, since weights say nothing of values that training never met.
    """

    names: Array
    """Of the signals, in the order of the weights' rows."""
    linear: Floats
    bounds: Floats
    """Each signal's least and greatest s."""
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    offset: float

    @classmethod
    def fixed(cls, offset: float, **weights: float) -> "Ranker":
        linear, size = np.array(list(weights.values()), np.float32), len(weights)
        bounds, hidden = np.tile(UNBOUNDED, (size, 1)), np.zeros((size, 0), np.float32)
        return cls(np.array(list(weights)), linear, bounds, hidden, linear[:0], linear[:0], offset)

    def reading(self, names: tuple[str, ...]) -> "Ranker":
        """For these signals in this order. One that it has no weights for counts for nothing."""
        chosen = (np.array(names)[:, None] == self.names).astype(np.float32)
        return replace(
            self,
            names=np.array(names),
            linear=chosen @ self.linear,
            bounds=chosen @ self.bounds,
            hidden=chosen @ self.hidden,
            hidden_bias=self.hidden_bias.copy(),
            output=self.output.copy(),
        )

    def logits(self, signals: Floats) -> Floats:
        """`signals` has a row for each signal and a column for each item."""
        weights = self.linear, self.bounds, self.hidden, self.hidden_bias, self.output
        return _logits(np.arcsinh(signals, order="C", dtype=np.float32), *weights, self.offset)

    def slopes(self, signals: Floats) -> Floats:
        """The logit's derivative by each signal, at its nearest value within bounds."""
        squashed = np.arcsinh(signals).clip(self.bounds[:, :1], self.bounds[:, 1:])
        active = squashed.T @ self.hidden + self.hidden_bias > 0
        slopes = self.hidden @ (active * self.output).T + self.linear[:, None]
        return np.asarray(slopes / np.hypot(1, signals), np.float32)


@kernel
def _logits(
    squashed: Floats,
    linear: Floats,
    bounds: Floats,
    hidden: Floats,
    hidden_bias: Floats,
    output: Floats,
    offset: float,
) -> Floats:
    count = squashed.shape[1]
    logits = np.full(count, offset, np.float32)
    for row, line in enumerate(squashed):
        weight, low, high = linear[row], bounds[row, 0], bounds[row, 1]
        for item in range(count):
            line[item] = min(max(line[item], low), high)
            logits[item] += weight * line[item]
    if count and len(output):
        for unit, line in enumerate(np.dot(hidden.T, squashed)):
            weight, bias = output[unit], hidden_bias[unit]
            for item in range(count):
                logits[item] += weight * max(line[item] + bias, np.float32(0))
    return logits
