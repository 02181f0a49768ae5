"""The signal from attributes: how much an item is described like the latest ones of a history."""

import numpy as np

from core.arrays import Codes, Floats, Mask
from core.ranking.signals.base import SILENT, Context, Scorer, largest

_HALF_LIFE = 8.0


class Alike(Scorer):
    def __init__(self, context: Context, everywhere: bool) -> None:
        self._content, self._sources = context.model.content, context.profile.items
        strengths = context.profile.recent_affinity(_HALF_LIFE)
        self._strengths = strengths / np.float32(np.abs(strengths).sum())
        self._mix = self._content.mix(self._sources, self._strengths)
        self._everywhere = everywhere

    def best(self, eligible: Mask, count: int) -> Codes:
        fresh = self._content.fresh_codes
        items = np.flatnonzero(eligible) if self._everywhere else fresh[fresh < len(eligible)]
        items = items.astype(np.int32)
        return items[largest(self.score(items), eligible[items], count)]

    def score(self, items: Codes) -> Floats:
        return self._content.match(items, self._mix)

    def shares(self, items: Codes) -> Floats:
        shares = np.zeros((len(items), len(self._sources)), np.float32)
        for column in np.flatnonzero(self._strengths):
            one = slice(column, column + 1)
            mix = self._content.mix(self._sources[one], self._strengths[one])
            shares[:, column] = self._content.match(items, mix)
        return shares


def content(context: Context) -> Scorer:
    """Proposes only items that changed after training: the other signals know the rest."""
    return _alike(context, everywhere=False)


def any_content(context: Context) -> Scorer:
    return _alike(context, everywhere=True)


def _alike(context: Context, *, everywhere: bool) -> Scorer:
    if context.model.content.is_empty or not context.profile.affinity.any():
        return SILENT
    return Alike(context, everywhere)
