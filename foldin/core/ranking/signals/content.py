"""The signal from attributes: how much an item is described like a history's recent ones."""

from functools import cached_property

import numpy as np

from foldin.core.model.tokens import HASHED
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import top_k
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal

_BY_CHANCE, _PLAINLY = 0.12, 0.3  # mean cosines between a history's items


class Alike(Scorer):
    """The mean cosine with the recent items; and that again, as far as they share a theme."""

    def __init__(self, context: Context) -> None:
        self._content, recent = context.model.content, context.profile.recent[0]
        self._sources = context.profile.items[-len(recent) :]
        self._strengths = recent / np.abs(recent).sum()
        self._mix = self._content.mix(self._sources, self._strengths)
        self._theme = _theme(self._content.match(self._sources, self._mix), self._strengths)

    def best(self, eligible: Mask, count: int) -> Codes:
        """Only of the items that changed after training: the other signals know the rest."""
        if not len(fresh := self._content.fresh_codes):
            return NO_CODES
        return top_k(self._fresh_matches, eligible, count, fresh)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._content.match(items, self._mix)
        out[1:] = out[0] * self._theme

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        shares = np.zeros((len(items), len(self._sources)), np.float32)
        worth = slopes[0] + self._theme * slopes[1:].sum(axis=0)
        for column in np.flatnonzero(self._strengths):
            one = slice(column, column + 1)
            mix = self._content.mix(self._sources[one], self._strengths[one])
            shares[:, column] = worth * self._content.match(items, mix)
        return shares

    @cached_property
    def _fresh_matches(self) -> Floats:
        return self._content.match(self._content.fresh_codes, self._mix)


@kernel
def _theme(matches: Floats, strengths: Floats) -> float:
    """From 0 to 1, by the mean cosine between pairs of the items."""
    together, alone = 0.0, 0.0
    for match, strength in zip(matches, strengths):  # noqa: B905 (Numba has no `strict`)
        together, alone = together + match * strength, alone + strength**2
    cosine = (together - alone) / max(1 - alone, 1e-3)
    return min(max(cosine - _BY_CHANCE, 0) / (_PLAINLY - _BY_CHANCE), 1.0)


class AnyAlike(Alike):
    def best(self, eligible: Mask, count: int) -> Codes:
        if not self._mix[HASHED:].any():
            return top_k(self._content.match_all(self._mix), eligible, count, None)
        items = np.flatnonzero(eligible).astype(np.int32)  # any of them may share an embedding
        return top_k(self._content.match(items, self._mix), eligible, count, items)


def _is_silent(context: Context) -> bool:
    return context.model.content.is_empty or not context.profile.recent.size


def _alike(context: Context) -> Scorer:
    return SILENT if _is_silent(context) else Alike(context)


def _any_alike(context: Context) -> Scorer:
    return SILENT if _is_silent(context) else AnyAlike(context)


CONTENT = Signal(("content", "theme"), _alike, 30, "history")
ONLY_CONTENT = Signal(("content",), _any_alike, 200, "history")
