"""What answers each kind of list, and what fills it up when that runs short."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Array, Floats
from foldin.core.ranking.cached_signals import remembered
from foldin.core.ranking.query import Strategy
from foldin.core.ranking.signals import (
    FROM_HISTORY,
    NAMES,
    OTHERS,
    bias_svd,
    content,
    counts,
    implicit_als,
    neighbours,
)
from foldin.core.ranking.signals.base import Context, Signal

DEFAULT_RANKER = Ranker.fixed(
    offset=-8.0,
    picking=2.0,
    recent_taste=2.5,
    ease=0.3,
    together=0.4,
    content=4.0,
    theme=10.0,
    rating=0.5,
    trending_2500=0.2,
    trending_12500=0.3,
    repeats=1.0,
).reading(NAMES)
"""Serves where there was too little data to learn a ranker."""
NOT_LEARNED = ("theme",)
"""Histories with a plain theme are too rare to learn from, yet their users expect to see it."""


class Step(NamedTuple):
    strategy: Strategy
    signals: tuple[Signal, ...]
    ranker: Ranker | None = None
    """Without one, there is a single signal, and its score is the list's."""

    def scores(self, measured: Floats) -> Array:
        if self.ranker is None:
            return np.asarray(measured[0], float)
        return self.ranker.chances(measured)


_READY: WeakKeyDictionary[Ranker, Ranker] = WeakKeyDictionary()
"""Weak, or a retired model's file would stay mapped."""
_BLENDED = (remembered(FROM_HISTORY), *OTHERS)
_TASTE = Step("taste", (implicit_als.TASTE,))
_NEWEST = [Step("newest", (counts.NEWEST,))]
_POPULAR = [Step("popular", (counts.POPULAR,)), *_NEWEST]
_CHAINS: dict[Strategy, list[Step]] = {
    "newest": _NEWEST,
    "popular": _POPULAR,
    "trending": [Step("trending", (counts.TRENDING,)), *_POPULAR],
    "rating": [Step("rating", (bias_svd.PREDICTED_RATING,)), *_POPULAR],
    "taste": [_TASTE, *_POPULAR],
    "together": [Step("together", (neighbours.ONLY_TOGETHER,)), _TASTE, *_POPULAR],
    "content": [Step("content", (content.ONLY_CONTENT,)), _TASTE, *_POPULAR],
}


def chain(strategy: Strategy, context: Context) -> list[Step]:
    """Each step takes the slots that those before it left. The last can fill any list."""
    if strategy != "personalized":
        return _CHAINS[strategy]
    model, _, profile = context
    described = not profile.has_taste and len(
        model.content.terms_of(profile.items[profile.affinity != 0]).entries
    )
    is_personal = profile.has_taste or len(profile.tags) or described
    step = Step(strategy if is_personal else "popular", _BLENDED, _ready(model.ranker))
    return [step, *_POPULAR]


def _ready(ranker: Ranker | None) -> Ranker:
    if ranker is None:
        return DEFAULT_RANKER
    if (ready := _READY.get(ranker)) is None:
        ready = _READY[ranker] = ranker.reading(NAMES)
    return ready
