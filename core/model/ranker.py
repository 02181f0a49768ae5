"""The learned ranker: from an item's signals to the chance that it is the user's next pick."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Ranker:
    """logit = s·linear + max(0, s·hidden + hidden_bias)·output + offset, for signals s."""

    signals: Array
    """Their names, in the order of the weights' rows."""
    linear: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    offset: float

    def logits(self, signals: Floats) -> Floats:
        """`signals` has a row for each signal and a column for each item."""
        active = signals.T @ self.hidden
        active += self.hidden_bias
        np.maximum(active, 0, out=active)
        return active @ self.output + self.linear @ signals + self.offset  # type: ignore[no-any-return]

    def slopes(self, signals: Floats) -> Floats:
        """The logit's derivative by each signal, in the shape of `signals`."""
        active = signals.T @ self.hidden + self.hidden_bias > 0
        return self.hidden @ (active * self.output).T + self.linear[:, None]

    @classmethod
    def fixed(cls, offset: float = 0.0, **weights: float) -> "Ranker":
        nothing = np.zeros(0, np.float32)
        linear = np.array(list(weights.values()), np.float32)
        hidden = np.zeros((len(weights), 0), np.float32)
        return cls(np.array(list(weights)), linear, hidden, nothing, nothing, offset)
