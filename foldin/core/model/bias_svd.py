"""The rating head: how much a user would like an item."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foldin.core.model.bias_svd_solve import Observed, OtherSide, Posterior, Prior, solve_ratings
from foldin.core.model.calibration import UNCALIBRATED, calibrated, calibration_terms, spread_of
from foldin.core.model.drift import ITEM_SCALES, USER_SCALES, ItemDrift, user_drift
from foldin.core.model.implicit_als_solve import dot
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Array, Codes, Doubles, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows

BIAS = -3
"""A user's vector is p, `slope`, b_user, `lean` and `spread`."""


@dataclass(frozen=True)
class Scale:
    """The head works in deviations from the mean, so that any rating scale is alike to it."""

    mean: float
    deviation: float
    low: float
    high: float

    def standardise(self, ratings: Array) -> Floats:
        """Clipping keeps one wild rating from weighing more than any real one."""
        return _standardise(ratings.astype(float), self.mean, self.deviation, self.low, self.high)

    def restore(self, standardised: Floats, *, clipped: bool = True) -> Doubles:
        low, high = (self.low, self.high) if clipped else (-np.inf, np.inf)
        return _restore(standardised, self.mean, self.deviation, low, high)


class RawPrediction(NamedTuple):
    """Standardised ratings before calibration, and the terms that calibration weighs."""

    linear: Floats
    terms: Floats


@dataclass(frozen=True, eq=False)
class BiasSvd:
    """rating = μ + σ (p·q + slope b_item + b_user + both sides' drifts), calibrated.

    The slope is how closely a user follows the general opinion of items: 1 for most.
    """

    scale: Scale
    item_means: ItemVectors
    """(q, b_item)."""
    item_variances: ItemVectors
    item_embedding: ItemVectors
    """What touching an item says about a user, whatever they made of it."""
    user_prior: Floats
    """Maps `prior_features` to the mean that a user's (p, slope, b_user) starts from."""
    user_precision: Floats
    noise: float
    user_drift_variances: Floats
    item_drift: ItemDrift
    calibration: Floats = field(default_factory=lambda: UNCALIBRATED)

    def fold_in(self, ratings: Rows, touched: Rows) -> tuple[Floats, Posterior]:
        """Users' vectors, from their rating records and the codes of all items they touched."""
        items, times = ratings.entries["item"].copy(), ratings.entries["time"].copy()
        values = self.scale.standardise(ratings.entries["value"])
        means, rows = self.item_means.locate(items)
        variances, _ = self.item_variances.locate(items)
        features = prior_features(touched.offsets, *self.item_embedding.locate(touched.entries))
        posterior = solve_ratings(
            Observed(ratings.offsets, rows, values - self.item_drift.at(items, times), times),
            OtherSide(means, variances),
            features @ self.user_prior,
            Prior(self.user_precision, self.noise, USER_SCALES, self.user_drift_variances),
        )
        from_prior = posterior.variances[:, -1] * self.user_precision[-1]
        vectors = _user_vectors(
            posterior.means, from_prior, features, self._bias_prior, ratings.offsets, values
        )
        return vectors, posterior

    def fold_in_items(self, ratings: Observed, raters: Posterior, prior: Floats) -> Posterior:
        """The same solve from the other side. The ratings have no time, so nothing drifts."""
        precision = frozen(1 / self.item_variances.unknown)
        still = frozen(np.zeros(len(ITEM_SCALES), np.float32))
        other = OtherSide(frozen(raters.means), frozen(raters.variances))
        return solve_ratings(
            ratings, other, prior, Prior(precision, self.noise, ITEM_SCALES, still)
        )

    def guess(self, user: Floats, items: Codes) -> RawPrediction:
        """At no time in particular."""
        means, embedding = self.item_means.take(items), self.item_embedding.take(items)
        return RawPrediction(*_guess(user, means, embedding, self._bias_prior))

    def predict_at(
        self, ratings: Array, touched: Codes, items: Codes, times: Longs
    ) -> RawPrediction:
        """For one user, at given times or at `NO_TIME`."""
        (user,), posterior = self.fold_in(Rows.single(ratings), Rows.single(touched))
        linear, terms = self.guess(user, items)
        linear += user_drift(ratings["time"].copy(), posterior.drift, times)
        return RawPrediction(linear + self.item_drift.at(items, times), terms)

    def ratings(self, guess: RawPrediction, *, clipped: bool = True) -> Doubles:
        return self.scale.restore(calibrated(*guess, self.calibration), clipped=clipped)

    @cached_property
    def _bias_prior(self) -> Floats:
        return self.user_prior[:, -1].copy()


def as_query(user: Floats) -> Floats:
    """(p, slope): its inner product with (q, b_item) is an item's appeal to the user."""
    return user[:BIAS]


@kernel
def _guess(
    user: Floats, means: Floats, embedding: Floats, bias_prior: Floats
) -> tuple[Floats, Floats]:
    bias, lean, spread = user[BIAS:]
    appeal, linear = np.empty(len(means), np.float32), np.empty(len(means), np.float32)
    for row in range(len(means)):
        appeal[row] = dot(means[row], user[:BIAS])
        linear[row] = appeal[row] + bias + lean * dot(embedding[row], bias_prior[2:])
    return linear, calibration_terms(appeal, bias, spread)


@kernel
def _standardise(
    ratings: Doubles, mean: float, deviation: float, low: float, high: float
) -> Floats:
    out = np.empty(len(ratings), np.float32)
    for row, rating in enumerate(ratings):
        out[row] = (min(max(rating, low), high) - mean) / deviation
    return out


@kernel
def _restore(values: Floats, mean: float, deviation: float, low: float, high: float) -> Doubles:
    return np.array([min(max(mean + deviation * value, low), high) for value in values])


@kernel
def _user_vectors(
    means: Floats,
    from_prior: Floats,
    features: Floats,
    bias_prior: Floats,
    offsets: Longs,
    ratings: Floats,
) -> Floats:
    """A rating to come is one more touch, so it moves the prior of b_user as the others did.

    The part of that move which is the same for any item goes into b_user. The rest is `lean`
    times the item's embedding, weighed by the prior.
    """
    out = np.empty((len(means), means.shape[1] + 2), np.float32)
    for row, vector in enumerate(out):
        n = np.expm1(features[row, 1])
        move = bias_prior[1] * np.log((n + 2) / (n + 1))
        move += (np.sqrt(n / (n + 1)) - 1) * dot(bias_prior[2:], features[row, 2:])
        for k, mean in enumerate(means[row]):
            vector[k] = mean
        vector[BIAS] += from_prior[row] * move
        vector[-2] = from_prior[row] / np.sqrt(n + 1)
        vector[-1] = spread_of(ratings[offsets[row] : offsets[row + 1]])
    return out


@kernel
def prior_features(offsets: Longs, embedding: Floats, touched: Codes) -> Floats:
    """For each row that touched n others: 1, log(1 + n), and Σ their embeddings / √n."""
    out = np.zeros((len(offsets) - 1, 2 + embedding.shape[1]), np.float32)
    for row in range(len(out)):
        n = offsets[row + 1] - offsets[row]
        out[row, 0], out[row, 1] = 1, np.log1p(n)
        total, share = out[row, 2:], np.float32(1 / np.sqrt(max(n, 1)))
        for other in touched[offsets[row] : offsets[row + 1]]:
            for k in range(len(total)):
                total[k] += share * embedding[other, k]
    return out
