"""BiasSVD: predicts the rating that a user would give an item."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from foldin.core.data.event_types import RATING
from foldin.core.data.interests import touched_items
from foldin.core.data.records import NO_TIME
from foldin.core.model.bias_svd_solve import Observed, OtherSide, Posterior, Prior, solve_ratings
from foldin.core.model.calibration import UNCALIBRATED, calibrated, calibration_terms, spread_of
from foldin.core.model.component import Component, NewItems, UserBatch
from foldin.core.model.drift import ITEM_SCALES, USER_SCALES, ItemDrift, user_drift
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.tokens import TokenMap
from foldin.core.numeric.arrays import Array, Codes, Doubles, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import dot
from foldin.core.numeric.rows import Rows

BIAS = -3
"""The place of b_user in a user's vector: (p, slope, b_user, implicit weight, spread)."""


@dataclass(frozen=True)
class Scale:
    """The ratings' mean, deviation and range. The model works in deviations from the mean."""

    mean: float
    deviation: float
    low: float
    high: float

    def standardise(self, ratings: Array) -> Floats:
        """Ratings as deviations from the mean, clipped so that an outlier cannot dominate."""
        return _standardise(ratings.astype(float), self.mean, self.deviation, self.low, self.high)

    def restore(self, standardised: Floats, *, clipped: bool = True) -> Doubles:
        """Standardised values back on the ratings' own scale."""
        low, high = (self.low, self.high) if clipped else (-np.inf, np.inf)
        return _restore(standardised, self.mean, self.deviation, low, high)


class RawPrediction(NamedTuple):
    """Predicted ratings, standardised and not yet calibrated, with the calibration's inputs."""

    linear: Floats
    terms: Floats


@dataclass(frozen=True, eq=False)
class BiasSvd(Component):
    """The items' posteriors, and the users' prior.

        rating = μ + σ (p·q + slope b_item + b_user + user drift + item drift),  then calibrated

    The slope is how closely a user follows the general opinion of items: 1 for most.
    """

    name = "bias_svd"

    scale: Scale
    item_means: ItemVectors
    """(q, b_item)."""
    item_variances: ItemVectors
    item_embedding: ItemVectors
    """The implicit feedback of SVD++: what any interaction with an item says about a user."""
    user_prior: Floats
    """Maps `prior_features` to the mean that a user's (p, slope, b_user) starts from."""
    user_precision: Floats
    noise: float
    user_drift_variances: Floats
    item_drift: ItemDrift
    calibration: Floats = field(default_factory=lambda: UNCALIBRATED)
    item_map: TokenMap | None = None
    """From an item's terms to its prior mean, less that of an unknown item."""

    @property
    def user_width(self) -> int:
        return self.item_means.size - BIAS

    def fold_in(self, users: UserBatch) -> Floats:
        ratings = users.histories.keeping(users.histories.entries["kind"] == RATING)
        return self.solve_users(ratings, touched_items(users.interests))[0]

    def with_new_items(self, items: NewItems) -> Self:
        """Solve for the raters from their other items, and then for the items from the raters."""
        contexts, given = items.contexts, items.ratings
        _, raters = self.solve_users(
            contexts.keeping(~np.isnan(contexts.entries["value"])),
            Rows(contexts.offsets, items.context_items),
        )
        rated = Rows(given.offsets, np.arange(len(given.entries), dtype=np.int32))
        rated = rated.keeping(~np.isnan(given.entries))
        values = self.scale.standardise(given.entries[rated.entries])
        observed = Observed(rated.offsets, rated.entries, values, np.full(len(values), NO_TIME))
        prior = np.tile(self.item_means.unknown, (len(items.codes), 1))
        if self.item_map:
            prior += self.item_map.apply(items.terms)
        means = self.solve_items(observed, raters, prior).means
        return replace(self, item_means=self.item_means.with_new(items.codes, means))

    def solve_users(self, ratings: Rows, touched: Rows) -> tuple[Floats, Posterior]:
        """Users' vectors and posteriors, from their rating records and all the items that they
        touched.
        """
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

    def solve_items(self, ratings: Observed, raters: Posterior, prior: Floats) -> Posterior:
        """Items' posteriors, with the raters' fixed. The ratings have no times, so no drift."""
        precision = frozen(1 / self.item_variances.unknown)
        still = frozen(np.zeros(len(ITEM_SCALES), np.float32))
        other = OtherSide(frozen(raters.means), frozen(raters.variances))
        return solve_ratings(
            ratings, other, prior, Prior(precision, self.noise, ITEM_SCALES, still)
        )

    def predict(self, user: Floats, items: Codes) -> RawPrediction:
        """Predict from a user's vector, without the drifts."""
        means, embedding = self.item_means.take(items), self.item_embedding.take(items)
        return RawPrediction(*_predict(user, means, embedding, self._bias_prior))

    def predict_at(
        self, ratings: Array, touched: Codes, items: Codes, times: Longs
    ) -> RawPrediction:
        """Fold one user in, and predict with the drifts at given times, or at `NO_TIME`."""
        (user,), posterior = self.solve_users(Rows.single(ratings), Rows.single(touched))
        linear, terms = self.predict(user, items)
        linear += user_drift(ratings["time"].copy(), posterior.drift, times)
        return RawPrediction(linear + self.item_drift.at(items, times), terms)

    def ratings(self, raw: RawPrediction, *, clipped: bool = True) -> Doubles:
        """Calibrate predictions, and put them on the ratings' own scale."""
        return self.scale.restore(calibrated(*raw, self.calibration), clipped=clipped)

    @cached_property
    def _bias_prior(self) -> Floats:
        return self.user_prior[:, -1].copy()


def as_query(user: Floats) -> Floats:
    """A user's (p, slope). Its inner product with (q, b_item) is their preference for an item."""
    return user[:BIAS]


@kernel
def _predict(
    user: Floats, means: Floats, embedding: Floats, bias_prior: Floats
) -> tuple[Floats, Floats]:
    bias, implicit_weight, spread = user[BIAS:]
    preference, linear = np.empty(len(means), np.float32), np.empty(len(means), np.float32)
    for row in range(len(means)):
        preference[row] = dot(means[row], user[:BIAS])
        linear[row] = preference[row] + bias + implicit_weight * dot(embedding[row], bias_prior[2:])
    return linear, calibration_terms(preference, bias, spread)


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
    """Extend each posterior mean to a user's vector.

    The item whose rating is predicted counts as one more touched item, which shifts the prior of
    b_user. The part of that shift which is the same for any item is added to b_user. The rest is
    the implicit weight times the item's embedding, projected by the prior.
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
    """The features that a prior mean is regressed on. For a row of n touched items: 1, log(1 + n),
    and Σ their embeddings / √n.
    """
    out = np.zeros((len(offsets) - 1, 2 + embedding.shape[1]), np.float32)
    for row in range(len(out)):
        n = offsets[row + 1] - offsets[row]
        out[row, 0], out[row, 1] = 1, np.log1p(n)
        total, share = out[row, 2:], np.float32(1 / np.sqrt(max(n, 1)))
        for other in touched[offsets[row] : offsets[row + 1]]:
            for k in range(len(total)):
                total[k] += share * embedding[other, k]
    return out
