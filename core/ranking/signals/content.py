"""The signal from attributes: how much an item is described like a history's recent ones."""

import numpy as np

from core.arrays import NO_CODES, Codes, Floats, Mask
from core.largest import largest
from core.ranking.signals.base import SILENT, Context, Scorer, Signal


class Alike(Scorer):
    def __init__(self, context: Context) -> None:
        self._content, recent = context.model.content, context.profile.recent[0]
        self._sources = context.profile.items[-len(recent) :]
        self._strengths = recent / np.abs(recent).sum()
        self._mix = self._content.mix(self._sources, self._strengths)

    def best(self, eligible: Mask, count: int) -> Codes:
        """Only of the items that changed after training: the other signals know the rest."""
        return self._best_of(self._content.fresh_codes, eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._content.match(items, self._mix)

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        shares = np.zeros((len(items), len(self._sources)), np.float32)
        for column in np.flatnonzero(self._strengths):
            one = slice(column, column + 1)
            mix = self._content.mix(self._sources[one], self._strengths[one])
            shares[:, column] = slopes[0] * self._content.match(items, mix)
        return shares

    def _best_of(self, items: Codes, eligible: Mask, count: int) -> Codes:
        if not len(items):
            return NO_CODES
        return largest(self._content.match(items, self._mix), eligible, count, items)


class AnyAlike(Alike):
    def best(self, eligible: Mask, count: int) -> Codes:
        return self._best_of(np.flatnonzero(eligible).astype(np.int32), eligible, count)


def _is_silent(context: Context) -> bool:
    return context.model.content.is_empty or not context.profile.recent.size


def _alike(context: Context) -> Scorer:
    return SILENT if _is_silent(context) else Alike(context)


def _any_alike(context: Context) -> Scorer:
    return SILENT if _is_silent(context) else AnyAlike(context)


CONTENT = Signal(("content",), _alike, 30, "history")
ONLY_CONTENT = Signal(("content",), _any_alike, 200, "history")
