"""The rating head: how much a user would like an item."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Array, Codes, Floats, Longs, frozen
from core.kernel import kernel
from core.model.drift import ITEM_SCALES, USER_SCALES, drift_at, period_of
from core.model.item_vectors import ItemVectors
from core.model.rating_solve import Observed, OtherSide, Posterior, Prior, solve_ratings
from core.model.rows import Rows


@dataclass(frozen=True)
class Scale:
    """The head works in deviations from the mean, so that any rating scale is alike to it."""

    mean: float
    deviation: float
    low: float
    high: float

    def standardise(self, ratings: Array) -> Floats:
        """Clipping keeps one wild rating from weighing more than any real one."""
        return ((ratings.clip(self.low, self.high) - self.mean) / self.deviation).astype(np.float32)

    def restore(self, standardised: Floats) -> Array:
        return self.unclipped(standardised).clip(self.low, self.high)

    def unclipped(self, standardised: Floats) -> Array:
        return self.mean + self.deviation * standardised.astype(float)


@dataclass(frozen=True, eq=False)
class ItemDrift:
    """Each item's bias in each half-year in which it was rated."""

    offsets: Longs
    periods: Longs
    biases: Floats

    def at(self, items: Codes, times: Longs) -> Floats:
        known = frozen(self.offsets), frozen(self.periods), frozen(self.biases)
        return _item_drift(*known, items, period_of(times))


@dataclass(frozen=True, eq=False)
class RatingHead:
    """rating = μ + σ (p·q + b_user + b_item + the user's drifts + the item's drift)."""

    scale: Scale
    item_means: ItemVectors
    """(q, b_item)."""
    item_variances: ItemVectors
    item_embedding: ItemVectors
    """What touching an item says about a user, whatever they made of it."""
    user_prior: Floats
    """Maps `prior_features` to the mean that a user's (p, b_user) starts from."""
    user_precision: Floats
    noise: float
    user_drift_variances: Floats
    item_drift: ItemDrift

    def fold_in(self, ratings: Rows, touched: Rows) -> Posterior:
        """Users' vectors from their rating records and the codes of all items they touched."""
        items, times = ratings.entries["item"].copy(), ratings.entries["time"].copy()
        values = self.scale.standardise(ratings.entries["value"]) - self.item_drift.at(items, times)
        means, rows = self.item_means.locate(items)
        variances, _ = self.item_variances.locate(items)
        features = prior_features(touched.offsets, *self.item_embedding.locate(touched.entries))
        return solve_ratings(
            Observed(ratings.offsets, rows, values, times),
            OtherSide(means, variances),
            features @ self.user_prior,
            Prior(self.user_precision, self.noise, USER_SCALES, self.user_drift_variances),
        )

    def fold_in_items(self, ratings: Observed, raters: Posterior, prior: Floats) -> Posterior:
        """The same solve from the other side. The ratings have no time, so nothing drifts."""
        precision = frozen(1 / self.item_variances.unknown)
        still = frozen(np.zeros(len(ITEM_SCALES), np.float32))
        other = OtherSide(frozen(raters.means), frozen(raters.variances))
        return solve_ratings(
            ratings, other, prior, Prior(precision, self.noise, ITEM_SCALES, still)
        )

    def score(self, user: Floats, items: Codes) -> Floats:
        """Standardised ratings, at no time in particular."""
        return self.item_means.dot(items, as_query(user)) + user[-1]  # type: ignore[no-any-return]

    def predict(self, ratings: Array, touched: Codes, items: Codes, times: Longs) -> Array:
        """What one user would give items at given times, or at `NO_TIME`."""
        user = self.fold_in(Rows.single(ratings), Rows.single(touched))
        drift = _user_drift(ratings["time"].copy(), user.drift, times)
        scores = self.score(user.means[0], items) + drift + self.item_drift.at(items, times)
        return self.scale.restore(scores)


def as_query(user: Floats) -> Floats:
    """(p, 1): its inner product with (q, b_item) orders items by predicted rating."""
    query = user.copy()
    query[-1] = 1
    return query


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


@kernel
def _item_drift(offsets: Longs, periods: Longs, biases: Floats, items: Codes, at: Longs) -> Floats:
    out = np.zeros(len(items), np.float32)
    for j, item in enumerate(items):
        if 0 <= item < len(offsets) - 1:
            start, end = offsets[item], offsets[item + 1]
            out[j] = drift_at(periods[start:end], biases[start:end], ITEM_SCALES[0], at[j])
    return out


@kernel
def _user_drift(rated_at: Longs, drift: Floats, at: Longs) -> Floats:
    out = np.zeros(len(at), np.float32)
    for j, time in enumerate(at):
        for level, scale in enumerate(USER_SCALES):
            out[j] += drift_at(rated_at, drift[:, level], scale, time)
    return out
