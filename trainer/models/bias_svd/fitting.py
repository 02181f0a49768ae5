"""Fits BiasSVD: a start by SGD, then variational Bayesian sweeps over users and items in turn."""

from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from foldin.core.data.interests import touched_items
from foldin.core.data.records import NO_TIME
from foldin.core.model.bias_svd import BiasSvd, Scale, prior_features
from foldin.core.model.drift import ITEM_SCALES, USER_SCALES, ItemDrift, period_of
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Codes, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import UserHistories
from foldin.trainer.data.sweep import from_interests
from foldin.trainer.models.attribute_maps import fit_ridge_map, topics_of
from foldin.trainer.models.bias_svd.embedding import embed_touches
from foldin.trainer.models.bias_svd.refine import BlockPosterior, Side
from foldin.trainer.models.bias_svd.start import initial_item_means
from foldin.trainer.models.blocks import (
    Block,
    Matrix,
    by_code,
    item_blocks,
    rows_by_code,
    user_blocks,
)
from foldin.trainer.models.training import Training

_FIRST_NOISE, _MIN_NOISE = 0.6, 0.01
_MIN_USER_SWEEPS = 4  # fold-in needs a learned prior and noise, even for SGD's own item factors
_PERIOD_BIAS = np.dtype([("period", np.int64), ("bias", np.float32)])


def fit(training: Training) -> BiasSvd | None:
    """Fit the ratings, and then the map from items' attributes. None with no ratings."""
    if training.scale is None:
        return None
    svd, popularity = fit_ratings(training, training.scale), training.interactions.popularity
    if training.content.is_empty or not popularity.any():
        return svd
    offsets = svd.item_means.trained[:-1] - svd.item_means.unknown
    return replace(svd, item_map=fit_ridge_map(training.content.trained, offsets, popularity))


def fit_ratings(training: Training, scale: Scale) -> BiasSvd:
    """The component without its map from attributes."""
    dataset, settings, content = training.dataset, training.settings, training.content
    item_count, types = len(dataset.catalogue), dataset.types
    first_means = initial_item_means(training, scale)
    touched = dataset.partitions.map(
        lambda part: from_interests(part.histories, types, touched_items)
    )
    touched = touched.cached()
    embedding, item_features = embed_touches(touched, item_count, settings.seed)
    item_features = np.hstack([item_features, topics_of(content, item_count, settings.seed)])
    features = touched.map(
        lambda rows: prior_features(rows.offsets, embedding.trained, rows.entries)
    )
    del touched

    # The matrix is read twice, since sorting the items' side beside it would be the peak of memory.
    matrix, size = partial(_matrix, scale=scale), first_means.shape[1]
    item_side = item_blocks(dataset.partitions.map(matrix), item_count).map(_in_periods)
    user_side = user_blocks(dataset.partitions.map(matrix))
    users = Side(user_side, features, size + 1, USER_SCALES)
    users.prior.expect_slope()
    items = Side(
        item_side, item_side.map(lambda block: item_features[block.codes]), size, ITEM_SCALES
    )
    items.start_from(first_means)
    del first_means

    noise, sweeps = _FIRST_NOISE, range(max(settings.refine, _MIN_USER_SWEEPS))
    for done in tqdm(sweeps, desc="Refining", unit="sweep", leave=False, disable=None):
        noise = max(users.solve(items, noise), _MIN_NOISE)
        if done < settings.refine:
            items.solve(users, noise)

    *tables, drifts = zip(*items.blocks().map(_item_parameters).collect(), strict=True)
    (means, variances, counts), drift = map(by_code, tables), rows_by_code(drifts)
    # An unknown item is taken for one of the least rated.
    rare = (counts > 0) & (counts <= np.quantile(counts[counts > 0], 0.1))
    unknown = item_features[rare].mean(axis=0) @ items.prior.weights
    return BiasSvd(
        scale=scale,
        item_means=ItemVectors.of(means, unknown),
        item_variances=ItemVectors.of(variances, np.reciprocal(items.prior.precision)),
        item_embedding=embedding,
        user_prior=frozen(users.prior.weights),
        user_precision=frozen(users.prior.precision),
        noise=noise,
        user_drift_variances=frozen(users.drift_variances),
        item_drift=ItemDrift(
            drift.offsets, drift.entries["period"].copy(), drift.entries["bias"].copy()
        ),
    )


def _matrix(users: UserHistories, scale: Scale) -> Matrix:
    ratings = users.ratings
    columns = scale.standardise(ratings.entries["value"]), ratings.entries["time"].copy()
    return Matrix(ratings.offsets, ratings.entries["item"].copy(), columns)


def _in_periods(items: Block) -> Block:
    """Replace a block's times by their half-years, and sort each item's ratings by those."""
    values, times = items.columns
    periods = period_of(times)
    return items._replace(columns=(values, periods)).reordered(_sort_rows(items.offsets, periods))


@kernel
def _sort_rows(offsets: Longs, keys: Longs) -> Codes:
    """The order that sorts each row by its keys, stably."""
    order = np.empty(len(keys), np.int32)
    for row in range(len(offsets) - 1):
        start = offsets[row]
        for n, place in enumerate(np.argsort(keys[start : offsets[row + 1]], kind="mergesort")):
            order[start + n] = start + place
    return order


def _item_parameters(items: tuple[Block, BlockPosterior]) -> tuple[Floats, Floats, Longs, Rows]:
    """A block's means, variances, counts of ratings, and half-yearly biases."""
    block, posterior = items
    periods, counts = block.columns[1], np.diff(block.offsets)
    first = np.ones(len(periods), np.bool_)
    first[1:] = periods[1:] != periods[:-1]
    first[block.offsets[:-1][counts > 0]] = True
    starts = np.flatnonzero(first)
    biases = np.empty(len(starts), _PERIOD_BIAS)
    biases["period"], biases["bias"] = (
        periods[starts],
        posterior.drift[block.routing.positions_of(starts)],
    )
    rows = Rows(np.searchsorted(starts, block.offsets), biases)
    drift = rows.keeping((biases["period"] != NO_TIME) & (biases["bias"] != 0))
    return posterior.means, posterior.variances, counts, drift
