"""The fallback chain of each kind of list: what ranks it, and what fills it if that runs short."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from foldin.client.replies import Strategy
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Array, Floats
from foldin.core.ranking.cached_signals import cached
from foldin.core.ranking.signals import CACHEABLE, DEFAULT_RANKER, FEATURES, UNCACHED
from foldin.core.ranking.signals.base import Context, Signal
from foldin.core.ranking.signals.bias_svd import PREDICTED_RATING
from foldin.core.ranking.signals.content import SIMILAR_CONTENT
from foldin.core.ranking.signals.cooccurrence import TOGETHER
from foldin.core.ranking.signals.counts import NEWEST, POPULAR, TRENDING
from foldin.core.ranking.signals.implicit_als import TASTE


class Stage(NamedTuple):
    """One link of a fallback chain."""

    strategy: Strategy
    signals: tuple[Signal, ...]
    ranker: Ranker | None = None
    """Without one, there is a single feature, and that is the score."""

    def scores(self, features: Floats) -> Array:
        if self.ranker is None:
            return np.asarray(features[0], float)
        return self.ranker.probabilities(features)


_PERSONAL_SIGNALS = (cached(CACHEABLE), *UNCACHED)
_TASTE = Stage("taste", (TASTE,))
_NEWEST = [Stage("newest", (NEWEST,))]
_POPULAR = [Stage("popular", (POPULAR,)), *_NEWEST]
_CHAINS: dict[Strategy, list[Stage]] = {
    "newest": _NEWEST,
    "popular": _POPULAR,
    "trending": [Stage("trending", (TRENDING,)), *_POPULAR],
    "rating": [Stage("rating", (PREDICTED_RATING,)), *_POPULAR],
    "taste": [_TASTE, *_POPULAR],
    "together": [Stage("together", (TOGETHER,)), _TASTE, *_POPULAR],
    "content": [Stage("content", (SIMILAR_CONTENT,)), _TASTE, *_POPULAR],
}
_aligned_rankers: WeakKeyDictionary[Ranker, Ranker] = WeakKeyDictionary()
"""Weak, or a retired model's file would stay mapped."""


def fallback_chain(strategy: Strategy, context: Context) -> list[Stage]:
    """The stages of a strategy, in order. The last one can fill any list."""
    if strategy != "personalized":
        return _CHAINS[strategy]
    reported = strategy if _is_personal(context) else "popular"
    return [Stage(reported, _PERSONAL_SIGNALS, _aligned(context.model.ranker)), *_POPULAR]


def _is_personal(context: Context) -> bool:
    """Whether the user has ALS factors, tags, or items with attributes."""
    model, _, profile = context
    if profile.has_taste or len(profile.tags):
        return True
    return len(model.content.terms_of(profile.items[profile.affinity != 0]).entries) > 0


def _aligned(ranker: Ranker | None) -> Ranker:
    """A model's ranker, with its weights in the order of this code's features."""
    if ranker is None:
        return DEFAULT_RANKER
    if (aligned := _aligned_rankers.get(ranker)) is None:
        aligned = _aligned_rankers[ranker] = ranker.for_features(FEATURES)
    return aligned
