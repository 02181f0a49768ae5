"""The ranker: a small neural network from an item's features to its chance of being chosen next."""

from dataclasses import dataclass, replace

import numpy as np

from foldin.core.numeric.arrays import Array, Doubles, Floats
from foldin.core.numeric.kernel import kernel

UNBOUNDED = np.array([-100, 100], np.float32)
_BITS_OF_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)


@dataclass(frozen=True, eq=False)
class Ranker:
    """logit = s·linear + max(0, s·hidden + hidden_bias)·output + offset.

    s is asinh of the features, which is linear near 0 and logarithmic for counts. It is clipped to
    the range that training saw.
    """

    names: Array
    """Of the features, in the order of the weights' rows."""
    linear: Floats
    bounds: Floats
    """Each feature's least and greatest s."""
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    offset: float

    @classmethod
    def fixed(cls, offset: float, **weights: float) -> Ranker:
        """A linear ranker with these weights, by feature name."""
        linear, size = np.array(list(weights.values()), np.float32), len(weights)
        bounds, hidden = np.tile(UNBOUNDED, (size, 1)), np.zeros((size, 0), np.float32)
        return cls(np.array(list(weights)), linear, bounds, hidden, linear[:0], linear[:0], offset)

    def for_features(self, names: tuple[str, ...]) -> Ranker:
        """The ranker for these features in this order. Any that it does not know weigh 0."""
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

    def logits(self, features: Floats) -> Floats:
        """Each item's logit. `features` has a row for each feature and a column for each item."""
        weights = self.linear, self.bounds, self.hidden, self.hidden_bias, self.output
        return _logits(np.ascontiguousarray(features, np.float32), *weights, self.offset)

    def probabilities(self, features: Floats) -> Doubles:
        return _sigmoid(self.logits(features))

    def slopes(self, features: Floats) -> Floats:
        """The logit's derivative by each feature, at its nearest value within bounds."""
        squashed = np.arcsinh(features).clip(self.bounds[:, :1], self.bounds[:, 1:])
        active = squashed.T @ self.hidden + self.hidden_bias > 0
        slopes = self.hidden @ (active * self.output).T + self.linear[:, None]
        return np.asarray(slopes / np.hypot(1, features), np.float32)


@kernel
def _sigmoid(logits: Floats) -> Doubles:
    return np.array([1 / (1 + np.exp(-np.float64(logit))) for logit in logits])


@kernel
def _logits(
    features: Floats,
    linear: Floats,
    bounds: Floats,
    hidden: Floats,
    hidden_bias: Floats,
    output: Floats,
    offset: float,
) -> Floats:
    size, count = features.shape
    logits, squashed = np.full(count, offset, np.float32), np.empty_like(features)
    for row in range(size):
        weight, low, high = linear[row], bounds[row, 0], bounds[row, 1]
        for item in range(count):
            squashed[row, item] = min(max(_asinh(features[row, item]), low), high)
            logits[item] += weight * squashed[row, item]
    sums = np.empty(count, np.float32)
    for unit in range(len(output)):
        sums[:] = hidden_bias[unit]
        for row in range(size):
            weight = hidden[row, unit]
            for item in range(count):
                sums[item] += weight * squashed[row, item]
        weight = output[unit]
        for item in range(count):
            logits[item] += weight * max(sums[item], np.float32(0))
    return logits


@kernel
def _asinh(x: np.float32) -> np.float32:
    """ln(|x| + √(x² + 1)), to within 1e-5. Unlike the C library's, it compiles to SIMD.

    With y = m · 2ᵉ and m near 1, ln y = e ln 2 + 2 atanh((m − 1) / (m + 1)), by its series.
    """
    one = np.float32(1)
    bits = np.float32(abs(x) + np.sqrt(x * x + one)).view(np.int32)
    exponent = np.int32(bits - _BITS_OF_ROOT_HALF) >> 23
    m = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (m - one) / (m + one)
    series = t * (np.float32(2) + t * t * (np.float32(2 / 3) + t * t * np.float32(2 / 5)))
    return np.copysign(np.float32(exponent) * np.float32(np.log(2)) + series, x)  # type: ignore[no-any-return]
