"""Signals from the two heads: a user's vector against the items' vectors."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Codes, Floats, Mask
from core.model.item_vectors import ItemVectors
from core.model.picking import RECENT_HALF_LIFE
from core.model.profile import unit
from core.model.rating import as_query
from core.ranking.signals.base import SILENT, Context, Scorer


@dataclass
class InnerProduct(Scorer):
    table: ItemVectors
    vector: Floats

    def best(self, eligible: Mask, count: int) -> Codes:
        return self.table.search(self.vector, eligible, count)

    def score(self, items: Codes) -> Floats:
        return self.table.dot(items, self.vector)


class Cosine(InnerProduct):
    """Proposing by inner product keeps out rare items, whose direction is mostly noise."""

    def score(self, items: Codes) -> Floats:
        return unit(self.table.take(items)) @ self.vector


def picking(context: Context) -> Scorer:
    return _against(context, InnerProduct, context.profile.vectors.picking)


def recent_picking(context: Context) -> Scorer:
    return _against(context, InnerProduct, context.profile.vectors.recent)


def taste(context: Context) -> Scorer:
    return _against(context, Cosine, context.profile.vectors.picking)


def recent_taste(context: Context) -> Scorer:
    return _against(context, Cosine, context.profile.vectors.recent)


def _against(context: Context, kind: type[InnerProduct], vector: Floats) -> Scorer:
    if not vector.any():
        return SILENT
    return kind(context.model.picking.item_factors, unit(vector))


def rating(context: Context) -> Scorer:
    if context.model.rating is None:
        return SILENT
    return InnerProduct(context.model.rating.item_means, as_query(context.profile.vectors.rating))


def quality(context: Context) -> Scorer:
    """The item's bias alone."""
    if context.model.rating is None:
        return SILENT
    nobody = np.zeros_like(context.profile.vectors.rating)
    return InnerProduct(context.model.rating.item_means, as_query(nobody))


def generosity(context: Context) -> Scorer:
    from core.ranking.signals.base import Constant

    return Constant(float(context.profile.vectors.rating[-1])) if context.model.rating else SILENT
