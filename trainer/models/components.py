"""Fits every part of a model but its ranker."""

from dataclasses import replace
from typing import NamedTuple

from foldin.core.model.content import Content
from foldin.core.model.model import NO_MODEL, Model
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import AnyDataset
from foldin.trainer.data.sweep import with_one_blas_thread
from foldin.trainer.models.bias_svd.fitting import fit_bias_svd
from foldin.trainer.models.bias_svd.sgd import Epoch
from foldin.trainer.models.content import describe_items, fit_user_map, with_item_maps
from foldin.trainer.models.cooccurrence import fit_cooccurrence
from foldin.trainer.models.ease import fit_ease
from foldin.trainer.models.implicit_als import fit_als
from foldin.trainer.models.interactions import interactions_of


class Fitted(NamedTuple):
    model: Model
    curve: list[Epoch]


@with_one_blas_thread
def fit_components(
    dataset: AnyDataset, settings: TrainingSettings, content: Content | None = None
) -> Fitted:
    """`content` spares describing the items again."""
    content = content or describe_items(dataset.catalogue)
    rating, curve = fit_bias_svd(dataset, content, settings)
    model = replace(NO_MODEL, content=content, bias_svd=rating)

    picks = interactions_of(dataset, model, settings.min_count)
    if picks.popularity.any():
        picking, users = fit_als(picks, settings)
        user_map = fit_user_map(dataset.parts, picks.parts, users, settings.seed)
        del users
        model = replace(
            model,
            popularity=picks.popularity,
            als=picking,
            ease=fit_ease(picks),
            cooccurrence=fit_cooccurrence(picks),
            content=replace(content, from_user_attributes=user_map),
        )
        model = with_item_maps(model)
        factors = model.als.item_factors.with_leaders()
        model = replace(model, als=replace(model.als, item_factors=factors))
    return Fitted(Model.from_arrays(None, model.to_arrays()), curve)
