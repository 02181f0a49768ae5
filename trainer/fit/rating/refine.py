"""Variational Bayesian sweeps: they refine SGD's factors, and learn the priors and the noise."""

import numpy as np

from core.arrays import Doubles, Floats, frozen
from core.model.rating_solve import Observed, OtherSide, Prior, solve_ratings, trust_in
from trainer.fit.rating.prior import LearnedPrior
from trainer.fit.sweep import entries_of, sweep

_FIRST_DRIFT_VARIANCE = 0.02
_NEGLIGIBLE_DRIFT_VARIANCE = 1e-3


class Side:
    """The users or the items: their ratings, row by row, and what is believed of them so far."""

    def __init__(
        self, ratings: Observed, start: Floats, features: Floats, drift_scales: Doubles
    ) -> None:
        self.ratings = ratings
        self.means, self.variances = start, np.zeros_like(start)
        self.trust = np.ones(len(start), np.float32)
        self.prior = LearnedPrior(features, np.diff(ratings.offsets) > 0, start.shape[1])
        self.drift_scales = drift_scales
        self.drift_variances = np.full(len(drift_scales), _FIRST_DRIFT_VARIANCE, np.float32)
        self.drift = np.zeros_like(ratings.values)
        """The sum of the row's drifts at each of its ratings."""

    def solve(self, other: "Side", other_drift: Floats, noise: float) -> float:
        """Update every row and the prior. Returns the mean expected squared error."""
        ratings, prior_means = self.ratings, self.prior.means()
        fixed = OtherSide(frozen(other.means), frozen(other.variances))
        if other.means.shape[1] > self.means.shape[1]:  # users differ in noise; items hardly do
            fixed = fixed._replace(trust=frozen(other.trust))
        precision, variances = frozen(self.prior.precision), frozen(self.drift_variances)
        prior = Prior(precision, noise, self.drift_scales, variances)

        def solve_part(rows: slice) -> tuple[float, Floats, Floats]:
            offsets, entries = entries_of(ratings.offsets, rows)
            values = ratings.values[entries] - other_drift[entries]
            observed = Observed(offsets, ratings.others[entries], values, ratings.times[entries])
            solved = solve_ratings(observed, fixed, prior_means[rows], prior)
            self.means[rows], self.variances[rows] = solved.means, solved.variances
            self.drift[entries] = solved.drift @ np.ones(len(variances), np.float32)
            self.trust[rows] = trust_in(solved, offsets, noise)
            error = float(solved.squared_error.sum())
            return error, solved.drift_energy.sum(axis=0), solved.drift_freedom.sum(axis=0)

        parts = zip(*sweep(ratings.offsets, solve_part), strict=True)
        error, energy, freedom = (np.sum(part, axis=0) for part in parts)
        self.prior.update(self.means, self.variances)
        self.drift_variances = np.clip(variances * energy / (freedom + 1e-9), 0, 1)
        self.drift_variances[self.drift_variances < _NEGLIGIBLE_DRIFT_VARIANCE] = 0
        return float(error) / len(ratings.values)
