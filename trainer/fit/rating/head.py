"""Fits the rating head: SGD, then Bayesian sweeps."""

import numpy as np
from tqdm import tqdm

from core.arrays import Array, Floats, frozen
from core.model.drift import ITEM_SCALES, USER_SCALES, ItemDrift, period_of
from core.model.item_vectors import ItemVectors
from core.model.rating import RatingHead, Scale, prior_features
from core.model.rating_solve import Observed
from core.model.rows import Rows
from core.records import NO_TIME
from core.settings import TrainingSettings
from trainer.fit.rating.embedding import embed_touches
from trainer.fit.rating.refine import Side
from trainer.fit.rating.sgd import Epoch, fit_sgd
from trainer.fit.sweep import by_item

_FIRST_NOISE, _MIN_NOISE = 0.6, 0.01
_MIN_USER_SWEEPS = 4  # fold-in needs a learned prior and noise, even for SGD's own item factors


def fit_rating_head(
    ratings: Rows, touched: Rows, content: Floats, settings: TrainingSettings
) -> tuple[RatingHead, list[Epoch]]:
    """The head and SGD's learning curve. `content` has a row of features for every item."""
    scale, item_count = find_scale(ratings.entries["value"]), len(content)
    users, items = ratings.owners(), ratings.entries["item"].copy()
    values, times = scale.standardise(ratings.entries["value"]), ratings.entries["time"].copy()
    start = fit_sgd(users, items, values, (len(ratings), item_count), settings)
    user_factors, item_factors = _on_principal_axes(start.user_factors, start.item_factors)

    user_embedding, item_embedding = map(frozen, embed_touches(touched, item_count, settings.seed))
    user_side = Side(
        Observed(ratings.offsets, items, values, times),
        np.column_stack([user_factors, np.ones_like(start.user_bias), start.user_bias]),
        prior_features(touched.offsets, item_embedding, touched.entries),
        USER_SCALES,
    )
    user_side.prior.expect_slope()
    periods, touchers = period_of(times), by_item(touched.entries, item_count)
    flipped = by_item(items, item_count, np.argsort(periods, kind="stable"))
    order, toucher_codes = flipped.entries, touched.owners()[touchers.entries]
    item_side = Side(
        Observed(flipped.offsets, users[order], values[order], periods[order]),
        np.column_stack([item_factors, start.item_bias]),
        np.hstack([prior_features(touchers.offsets, user_embedding, toucher_codes), content]),
        ITEM_SCALES,
    )

    noise, item_drift = _FIRST_NOISE, np.zeros_like(values)
    sweeps = range(max(settings.refine, _MIN_USER_SWEEPS))
    for done in tqdm(sweeps, desc="Refining", unit="sweep", leave=False, disable=None):
        noise = max(user_side.solve(item_side, item_drift, noise), _MIN_NOISE)
        if done < settings.refine:
            item_side.solve(user_side, user_side.drift[order], noise)
            item_drift[order] = item_side.drift

    # An unknown item is taken for one of the least rated.
    counts = flipped.lengths
    rare = (counts > 0) & (counts <= np.quantile(counts[counts > 0], 0.1))
    unknown = np.asarray(item_side.prior.means()[rare].mean(axis=0), np.float32)
    unknown_variances = np.reciprocal(item_side.prior.precision)
    head = RatingHead(
        scale=scale,
        item_means=ItemVectors.of(item_side.means, unknown),
        item_variances=ItemVectors.of(item_side.variances, unknown_variances),
        item_embedding=ItemVectors.of(item_embedding),
        user_prior=frozen(user_side.prior.weights),
        user_precision=frozen(user_side.prior.precision),
        noise=noise,
        user_drift_variances=frozen(user_side.drift_variances),
        item_drift=_half_yearly_biases(item_side),
    )
    return head, start.curve


def _on_principal_axes(users: Floats, items: Floats) -> tuple[Floats, Floats]:
    """The same products, from uncorrelated factors. The priors treat factors as independent, and
    sweeps are slow to find that rotation themselves."""
    tiny = 1e-6 * np.eye(users.shape[1])
    user_root, item_root = (
        np.linalg.cholesky(x.T @ x + tiny) for x in (users.astype(float), items.astype(float))
    )
    left, strengths, right = np.linalg.svd(user_root.T @ item_root)
    balance = (len(users) / len(items)) ** 0.25
    to_users = np.linalg.solve(user_root.T, left) * np.sqrt(strengths) * balance
    to_items = np.linalg.solve(item_root.T, right.T) * np.sqrt(strengths) / balance
    return users @ to_users.astype(np.float32), items @ to_items.astype(np.float32)


def find_scale(ratings: Array) -> Scale:
    """The range leaves out the few ratings that lie far outside all the others."""
    low, high = np.quantile(ratings, [0.01, 0.99], method="nearest")
    margin = 2 * (high - low) or max(abs(high), 1)
    usual = ratings[(ratings >= low - margin) & (ratings <= high + margin)]
    deviation = float(usual.std()) if usual.min() < usual.max() else 1.0
    return Scale(float(usual.mean()), deviation, float(usual.min()), float(usual.max()))


def _half_yearly_biases(items: Side) -> ItemDrift:
    periods = Rows(items.ratings.offsets, items.ratings.times)
    first = (periods.places() == 0) | (periods.entries != np.roll(periods.entries, 1))
    first &= (periods.entries != NO_TIME) & (items.drift != 0)
    periods = periods.keeping(first)
    return ItemDrift(periods.offsets, periods.entries, items.drift[first])
