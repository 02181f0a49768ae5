"""The learned ranker: from an item's signals to the chance that it is the user's next pick."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Ranker:
    """logit = s·linear + max(0, s·hidden + hidden_bias)·output + offset.

    s is asinh of the signals: linear near 0, and logarithmic for counts.
    """

    names: Array
    """Of the signals, in the order of the weights' rows."""
    linear: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    offset: float

    @classmethod
    def fixed(cls, offset: float, **weights: float) -> "Ranker":
        nothing = np.zeros(0, np.float32)
        linear = np.array(list(weights.values()), np.float32)
        hidden = np.zeros((len(weights), 0), np.float32)
        return cls(np.array(list(weights)), linear, hidden, nothing, nothing, offset)

    def reading(self, names: tuple[str, ...]) -> "Ranker":
        """For these signals in this order. One that it has no weights for counts for nothing."""
        chosen = (np.array(names)[:, None] == self.names).astype(np.float32)
        linear, hidden = chosen @ self.linear, chosen @ self.hidden
        return replace(self, names=np.array(names), linear=linear, hidden=hidden)

    def logits(self, signals: Floats) -> Floats:
        """`signals` has a row for each signal and a column for each item."""
        squashed = np.arcsinh(signals)
        active = np.dot(self.hidden.T, squashed)
        active += self.hidden_bias[:, None]
        np.maximum(active, 0, out=active)
        return np.dot(self.output, active) + np.dot(self.linear, squashed) + self.offset  # type: ignore[no-any-return]

    def slopes(self, signals: Floats) -> Floats:
        """The logit's derivative by each signal, in the shape of `signals`."""
        active = np.arcsinh(signals.T) @ self.hidden + self.hidden_bias > 0
        slopes = self.hidden @ (active * self.output).T + self.linear[:, None]
        return slopes / np.hypot(1, signals)  # type: ignore[no-any-return]
