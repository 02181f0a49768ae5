"""Signals from the two heads: a user's vector against the items' vectors."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Codes, Floats, Mask
from core.model.item_vectors import ItemVectors
from core.model.picking import RECENT_HALF_LIFE
from core.model.profile import unit
from core.model.rating import as_query
from core.ranking.signals.base import SILENT, Constant, Context, Scorer


@dataclass
class InnerProduct(Scorer):
    table: ItemVectors
    vector: Floats

    def best(self, eligible: Mask, count: int) -> Codes:
        return self.table.search(self.vector, eligible, count)

    def score(self, items: Codes) -> Floats:
        return self.table.dot(items, self.vector)


class Picking(InnerProduct):
    """Against the direction of the user's picking vector, or of the recent one."""

    def __init__(self, context: Context, recent: bool) -> None:
        self._context, self._recent = context, recent
        vectors = context.profile.vectors
        vector = vectors.recent if recent else vectors.picking
        self._length = np.sqrt(vector @ vector)
        super().__init__(context.model.picking.item_factors, vector / self._length)

    def targets(self, items: Codes) -> Floats:
        return self.table.take(items)

    def shares(self, items: Codes) -> Floats:
        profile, head = self._context.profile, self._context.model.picking
        affinity = profile.recent_affinity(RECENT_HALF_LIFE) if self._recent else profile.affinity
        return head.shares(profile.items, affinity, self.targets(items) / self._length)


class Taste(Picking):
    """The cosine. It still proposes by inner product: a rare item's direction is mostly noise."""

    def targets(self, items: Codes) -> Floats:
        return unit(self.table.take(items))

    def score(self, items: Codes) -> Floats:
        return self.targets(items) @ self.vector


def picking(context: Context) -> Scorer:
    return Picking(context, recent=False) if context.profile.vectors.picking.any() else SILENT


def recent_picking(context: Context) -> Scorer:
    return Picking(context, recent=True) if context.profile.vectors.recent.any() else SILENT


def taste(context: Context) -> Scorer:
    return Taste(context, recent=False) if context.profile.vectors.picking.any() else SILENT


def recent_taste(context: Context) -> Scorer:
    return Taste(context, recent=True) if context.profile.vectors.recent.any() else SILENT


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
    return Constant(float(context.profile.vectors.rating[-1])) if context.model.rating else SILENT
