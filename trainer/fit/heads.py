"""Fits every part of a model but its ranker."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.model.content import ContentHead
from core.model.interests import interests_of
from core.model.model import NO_MODEL, Model
from core.model.profile import affinities_under, touched_items
from core.model.rows import Rows
from core.settings import TrainingSettings
from trainer.dataset import Dataset
from trainer.fit.content import describe_items, fit_user_map, topics_of, with_item_maps
from trainer.fit.ease import fit_ease
from trainer.fit.picking import fit_picking
from trainer.fit.picks import Picks
from trainer.fit.rating.head import fit_rating_head
from trainer.fit.rating.sgd import Epoch
from trainer.fit.sweep import with_one_blas_thread
from trainer.fit.together import fit_together

_AGE_STEPS = 200


class Fitted(NamedTuple):
    model: Model
    curve: list[Epoch]


@with_one_blas_thread
def fit_heads(
    dataset: Dataset, settings: TrainingSettings, content: ContentHead | None = None
) -> Fitted:
    """`content` spares describing the items again."""
    interests, ratings = interests_of(dataset.histories, dataset.types), dataset.ratings
    item_count, content = len(dataset.catalogue), content or describe_items(dataset.catalogue)
    model, curve = replace(NO_MODEL, content=content), list[Epoch]()
    if len(ratings.entries):
        topics = topics_of(content, item_count, settings.seed)
        rating, curve = fit_rating_head(ratings, touched_items(interests), topics, settings)
        model = replace(model, rating=rating)

    picks = picks_of(interests, model, item_count, settings.min_count)
    del interests
    if len(picks.items):
        picking, users = fit_picking(picks, settings)
        user_map = fit_user_map(dataset.user_attributes, users, np.diff(picks.offsets))
        model = replace(
            model,
            popularity=picks.popularity,
            picking=picking,
            together=fit_together(picks),
            ease=fit_ease(picks),
            content=replace(content, from_user_attributes=user_map),
        )
        model = with_item_maps(model)
        factors = model.picking.item_factors.with_leaders()
        model = replace(model, picking=replace(model.picking, item_factors=factors))
    return Fitted(Model.from_arrays(None, model.to_arrays()), curve)


def picks_of(interests: Rows, model: Model, item_count: int, min_count: int = 1) -> Picks:
    affinity, items = affinities_under(model, interests.entries), interests.entries["item"]
    keep = affinity != 0
    if min_count > 1:
        keep &= np.bincount(items[keep], minlength=item_count)[items] >= min_count
    kept = Rows(interests.offsets, items.copy()).keeping(keep)
    times = interests.entries["last_time"][keep]
    return Picks(kept.offsets, kept.entries, affinity[keep] * _freshness(times), times, item_count)


def _freshness(times: Longs) -> Floats:
    """Weights with mean 1, by which the newest picks count about 2.4 times the oldest."""
    sample = np.sort(times[:: len(times) // _AGE_STEPS + 1])
    age = 1 - np.searchsorted(sample, times, side="right") / len(sample)
    weights = (age.astype(np.float32) + 0.03) ** -0.25
    return weights / weights.mean() if len(times) else weights
