"""Learns one side's prior from its posteriors, by maximising the evidence."""

import numpy as np

from foldin.core.numeric.arrays import Floats
from foldin.core.numeric.parallel import on_all_cores

_MAX_PRECISION = 1e4
_FIRST_PRECISION, _FIRST_SLOPE_PRECISION, _FIRST_BIAS_PRECISION = 20, 10, 5
_FIRST_RIDGE = 100.0
# Both sides learn at once, and full steps diverge. Each of these is 0 for a full step, 1 for EM's.
_WEIGHT_DAMPING, _PRECISION_DAMPING = 0.3, 0.5
_UNSHRUNK = 2  # features: the constant and the log count


class LearnedPrior:
    """xₖ ~ N(features · weightsₖ, 1 / precisionₖ) for each dimension k of a row's vector."""

    def __init__(self, sample: Floats, size: int) -> None:
        """`sample` has the features of the rows that it will learn from."""
        self.precision = np.full(size, _FIRST_PRECISION, np.float32)
        self.precision[-1] = _FIRST_BIAS_PRECISION
        self.weights = np.zeros((sample.shape[1], size), np.float32)
        self._sample = sample
        self._gram = (self._sample.T @ self._sample).astype(float)
        self._spread = np.diag(self._gram) / len(sample) + 1e-12
        self._ridge = np.full(size, _FIRST_RIDGE)

    def expect_slope(self) -> None:
        """For users: the dimension before the bias starts from 1, and not from 0."""
        self.weights[0, -2], self.precision[-2] = 1, _FIRST_SLOPE_PRECISION

    def update(self, means: Floats, variances: Floats) -> None:
        """MacKay's fixed-point step: far quicker than EM where most rows have few ratings."""
        # How much of each estimate comes from the row's ratings rather than from the prior.
        informed = np.clip(1 - variances * self.precision, 1e-6, 1)
        gradients = (means - self._sample @ self.weights).T @ self._sample
        on_all_cores(
            lambda k: self._update_weights(k, informed[:, k], gradients[k]), range(len(gradients))
        )

        squared_residuals = np.square(means - self._sample @ self.weights).sum(axis=0)
        damping = _PRECISION_DAMPING * (1 - informed).sum(axis=0) + 1
        learned = (informed.sum(axis=0) + damping) / (squared_residuals + damping / self.precision)
        self.precision = np.minimum(learned, _MAX_PRECISION).astype(np.float32)

    def _update_weights(self, k: int, informed: Floats, gradient: Floats) -> None:
        """A ridge regression of dimension k on the features, which learns its own ridge too."""
        precision, weighted = self.precision[k], self._sample * np.sqrt(informed)[:, None]
        curvature = precision * (weighted.T @ weighted).astype(float)
        damped = curvature + _WEIGHT_DAMPING * (precision * self._gram - curvature)
        ridge = self._ridge[k] * self._spread
        ridge[:_UNSHRUNK] = self._spread[:_UNSHRUNK]
        target = damped @ self.weights[:, k] + precision * gradient
        self.weights[:, k] = weights = np.linalg.solve(damped + np.diag(ridge), target)

        used = 1 - np.diag(np.linalg.inv(curvature + np.diag(ridge))) * ridge
        energy = (self._spread * weights**2)[_UNSHRUNK:].sum()
        self._ridge[k] = (used[_UNSHRUNK:].sum() + 1) / (energy + 1e-4)
