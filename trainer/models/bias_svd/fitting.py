"""Fits the rating head: SGD, then Bayesian sweeps."""

from functools import partial

import numpy as np
from tqdm import tqdm

from foldin.core.data.records import NO_TIME
from foldin.core.model.bias_svd import BiasSvd, Scale, prior_features
from foldin.core.model.content import Content
from foldin.core.model.drift import ITEM_SCALES, USER_SCALES, ItemDrift, period_of
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.profile import touched_items
from foldin.core.numeric.arrays import Codes, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import AnyDataset, Users
from foldin.trainer.data.sweep import from_interests
from foldin.trainer.models.bias_svd.embedding import embed_touches
from foldin.trainer.models.bias_svd.refine import Beliefs, Side
from foldin.trainer.models.bias_svd.sgd import Epoch
from foldin.trainer.models.bias_svd.start import find_start
from foldin.trainer.models.blocks import (
    Block,
    Matrix,
    by_code,
    item_blocks,
    rows_by_code,
    user_blocks,
)
from foldin.trainer.models.content import topics_of

_FIRST_NOISE, _MIN_NOISE = 0.6, 0.01
_MIN_USER_SWEEPS = 4  # fold-in needs a learned prior and noise, even for SGD's own item factors
_PERIOD_BIAS = np.dtype([("period", np.int64), ("bias", np.float32)])


def fit_bias_svd(
    dataset: AnyDataset, content: Content, settings: TrainingSettings
) -> tuple[BiasSvd | None, list[Epoch]]:
    """The head, if there are ratings, and SGD's learning curve."""
    item_count, types = len(dataset.catalogue), dataset.types
    start = find_start(dataset.parts, item_count, settings)
    if start is None:
        return None, []
    scale, first_means, curve = start

    touched = dataset.parts.map(lambda part: from_interests(part.histories, types, touched_items))
    touched = touched.kept()
    embedding, item_features = embed_touches(touched, item_count, settings.seed)
    item_features = np.hstack([item_features, topics_of(content, item_count, settings.seed)])
    features = touched.map(
        lambda rows: prior_features(rows.offsets, embedding.trained, rows.entries)
    )
    del touched

    # The matrix is read twice, since sorting the items' side beside it would be the peak of memory.
    matrix, size = partial(_matrix, scale=scale), first_means.shape[1]
    by_item = item_blocks(dataset.parts.map(matrix), item_count).map(_in_periods)
    by_user = user_blocks(dataset.parts.map(matrix), item_count)
    users = Side(by_user, features, size + 1, USER_SCALES)
    users.prior.expect_slope()
    items = Side(by_item, by_item.map(lambda block: item_features[block.codes]), size, ITEM_SCALES)
    items.start_from(first_means)
    del start, first_means

    noise, sweeps = _FIRST_NOISE, range(max(settings.refine, _MIN_USER_SWEEPS))
    for done in tqdm(sweeps, desc="Refining", unit="sweep", leave=False, disable=None):
        noise = max(users.solve(items, noise), _MIN_NOISE)
        if done < settings.refine:
            items.solve(users, noise)

    *tables, drifts = zip(*items.blocks().map(_for_the_head).gather(), strict=True)
    (means, variances, counts), drift = map(by_code, tables), rows_by_code(drifts)
    # An unknown item is taken for one of the least rated.
    rare = (counts > 0) & (counts <= np.quantile(counts[counts > 0], 0.1))
    unknown = item_features[rare].mean(axis=0) @ items.prior.weights
    head = BiasSvd(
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
    return head, curve


def _matrix(users: Users, scale: Scale) -> Matrix:
    ratings = users.ratings
    columns = scale.standardise(ratings.entries["value"]), ratings.entries["time"].copy()
    return Matrix(ratings.offsets, ratings.entries["item"].copy(), columns)


def _in_periods(items: Block) -> Block:
    """An item's time is the half-year, and the solve takes its ratings in that order."""
    values, times = items.columns
    periods = period_of(times)
    return items._replace(columns=(values, periods)).reordered(_sort_rows(items.offsets, periods))


@kernel
def _sort_rows(offsets: Longs, keys: Longs) -> Codes:
    order = np.empty(len(keys), np.int32)
    for row in range(len(offsets) - 1):
        start = offsets[row]
        for n, place in enumerate(np.argsort(keys[start : offsets[row + 1]], kind="mergesort")):
            order[start + n] = start + place
    return order


def _for_the_head(items: tuple[Block, Beliefs]) -> tuple[Floats, Floats, Longs, Rows]:
    """A block's means, variances, counts of ratings, and half-yearly biases."""
    block, beliefs = items
    periods, counts = block.columns[1], np.diff(block.offsets)
    first = np.ones(len(periods), np.bool_)
    first[1:] = periods[1:] != periods[:-1]
    first[block.offsets[:-1][counts > 0]] = True
    starts = np.flatnonzero(first)
    biases = np.empty(len(starts), _PERIOD_BIAS)
    biases["period"], biases["bias"] = periods[starts], beliefs.drift[block.route.places_of(starts)]
    rows = Rows(np.searchsorted(starts, block.offsets), biases)
    drift = rows.keeping((biases["period"] != NO_TIME) & (biases["bias"] != 0))
    return beliefs.means, beliefs.variances, counts, drift
