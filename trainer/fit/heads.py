"""Fits every part of a model but its ranker."""

from dataclasses import replace
from typing import NamedTuple

from core.model.content import ContentHead
from core.model.model import NO_MODEL, Model
from core.settings import TrainingSettings
from trainer.dataset import AnyDataset
from trainer.fit.content import describe_items, fit_user_map, with_item_maps
from trainer.fit.ease import fit_ease
from trainer.fit.picking import fit_picking
from trainer.fit.picks import picks_of
from trainer.fit.rating.head import fit_rating_head
from trainer.fit.rating.sgd import Epoch
from trainer.fit.sweep import with_one_blas_thread
from trainer.fit.together import fit_together


class Fitted(NamedTuple):
    model: Model
    curve: list[Epoch]


@with_one_blas_thread
def fit_heads(
    dataset: AnyDataset, settings: TrainingSettings, content: ContentHead | None = None
) -> Fitted:
    """`content` spares describing the items again."""
    content = content or describe_items(dataset.catalogue)
    rating, curve = fit_rating_head(dataset, content, settings)
    model = replace(NO_MODEL, content=content, rating=rating)

    picks = picks_of(dataset, model, settings.min_count)
    if picks.popularity.any():
        picking, users = fit_picking(picks, settings)
        user_map = fit_user_map(dataset.parts, picks.parts, users, settings.seed)
        del users
        model = replace(
            model,
            popularity=picks.popularity,
            picking=picking,
            ease=fit_ease(picks),
            together=fit_together(picks),
            content=replace(content, from_user_attributes=user_map),
        )
        model = with_item_maps(model)
        factors = model.picking.item_factors.with_leaders()
        model = replace(model, picking=replace(model.picking, item_factors=factors))
    return Fitted(Model.from_arrays(None, model.to_arrays()), curve)
