"""Signals from item neighbours: where the items of a history lead."""

from collections.abc import Callable

import numpy as np

from core.arrays import Codes, Floats
from core.model.neighbours import Neighbours
from core.ranking.signals.base import SILENT, Column, Context, Scorer


class Spread(Column):
    def __init__(self, context: Context, neighbours: Neighbours, half_life: float) -> None:
        profile = context.profile
        self._neighbours, self._sources = neighbours, profile.items
        self._strengths = profile.recent_affinity(half_life)
        values = neighbours.spread(self._sources, self._strengths, len(context.live.catalogue))
        super().__init__(values, 100 / np.sqrt(self._strengths @ self._strengths + 1))

    def shares(self, items: Codes) -> Floats:
        slopes = self.scale / np.hypot(1, self.scale * self.values[items, None])
        return self._neighbours.shares(self._sources, self._strengths, items) * slopes


def together(half_life: float) -> Callable[[Context], Scorer]:
    def bind(context: Context) -> Scorer:
        if not len(context.profile.items):
            return SILENT
        return Spread(context, context.model.together, half_life)

    return bind


def ease(half_life: float) -> Callable[[Context], Scorer]:
    def bind(context: Context) -> Scorer:
        if not len(context.profile.items):
            return SILENT
        return Spread(context, context.model.ease, half_life)

    return bind
