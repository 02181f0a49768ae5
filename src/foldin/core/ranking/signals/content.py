"""The content signal: how much an item's attributes resemble those of the user's recent items."""

from functools import cached_property, partial

import numpy as np

from foldin.core.model.tokens import HASHED
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import top_k
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal

_NO_THEME, _CLEAR_THEME = 0.12, 0.3  # mean cosines between a history's items


class ContentScorer(Scorer):
    """Two features: the mean cosine with the recent items, and that times their `_theme`."""

    def __init__(self, context: Context) -> None:
        self._content, recent = context.model.content, context.profile.recent[0]
        self._sources = context.profile.items[-len(recent) :]
        self._strengths = recent / np.abs(recent).sum()
        self._query = self._content.weighted_sum(self._sources, self._strengths)
        self._theme = _theme(self._content.match(self._sources, self._query), self._strengths)

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        """Retrieve only items that changed after training: other signals find the rest."""
        if not len(new := self._content.new_codes):
            return NO_CODES
        return top_k(self._new_matches, eligible, count, new)

    def features(self, items: Codes, out: Floats) -> None:
        out[0] = self._content.match(items, self._query)
        out[1:] = out[0] * self._theme

    def attributions(self, items: Codes, slopes: Floats) -> Floats:
        attributions = np.zeros((len(items), len(self._sources)), np.float32)
        slope = slopes[0] + self._theme * slopes[1:].sum(axis=0)
        for column in np.flatnonzero(self._strengths):
            one = slice(column, column + 1)
            query = self._content.weighted_sum(self._sources[one], self._strengths[one])
            attributions[:, column] = slope * self._content.match(items, query)
        return attributions

    @cached_property
    def _new_matches(self) -> Floats:
        return self._content.match(self._content.new_codes, self._query)


@kernel
def _theme(matches: Floats, strengths: Floats) -> float:
    """How alike the items are, from 0 to 1, by the weighted mean cosine between pairs of them."""
    all_pairs, diagonal = 0.0, 0.0
    for match, strength in zip(matches, strengths):  # noqa: B905 (Numba has no `strict`)
        all_pairs, diagonal = all_pairs + match * strength, diagonal + strength**2
    cosine = (all_pairs - diagonal) / max(1 - diagonal, 1e-3)
    return min(max(cosine - _NO_THEME, 0) / (_CLEAR_THEME - _NO_THEME), 1.0)


class AnyContentScorer(ContentScorer):
    """Retrieves among all items, for `by=content`."""

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        if not self._query[HASHED:].any():
            return top_k(self._content.match_all(self._query), eligible, count, None)
        items = np.flatnonzero(eligible).astype(np.int32)  # any of them may share an embedding
        return top_k(self._content.match(items, self._query), eligible, count, items)


def _bind(scorer: type[ContentScorer], context: Context) -> Scorer:
    if context.model.content.is_empty or not context.profile.recent.size:
        return SILENT
    return scorer(context)


SIGNAL = Signal(
    ("content", "theme"),
    partial(_bind, ContentScorer),
    candidates=30,
    reason="history",
    default_weights={"content": 4.0, "theme": 10.0},
    not_learned=("theme",),  # too few histories have a clear theme, yet their users expect it
)
SIMILAR_CONTENT = Signal(("content",), partial(_bind, AnyContentScorer), 200, "history")
