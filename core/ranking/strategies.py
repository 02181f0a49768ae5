"""What answers each kind of list, and what fills it up when that runs short."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.arrays import Array
from core.model.ranker import Ranker
from core.ranking.query import Strategy
from core.ranking.signals.base import Context

DEFAULT_RANKER = Ranker.fixed(
    offset=-8.0,
    picking=2.0,
    taste=2.0,
    recent_taste=1.0,
    ease=0.4,
    together=0.4,
    content=4.0,
    rating=0.5,
    trending_2500=0.2,
    trending_12500=0.3,
    repeats=1.0,
)
"""Serves where there was too little data to learn a ranker."""


class Step(NamedTuple):
    strategy: Strategy
    ranker: Ranker
    scores: Callable[[Array], Array]
    """Turns the ranker's output into the scores that the caller sees."""


def chain(strategy: Strategy, context: Context) -> list[Step]:
    """Each step takes the slots that those before it left. The last can fill any list."""
    if strategy == "personalized":
        ranker = context.model.ranker or DEFAULT_RANKER
        first = [Step("popular" if context.profile.is_blank else strategy, ranker, _chance)]
    elif strategy == "rating" and (head := context.model.rating):
        bias = context.profile.vectors.rating[-1]
        first = [Step(strategy, _BY_RATING, lambda score: head.scale.unclipped(score + bias))]
    else:
        first = _FIRST_STEPS.get(strategy, [])
    return [*first, _POPULAR, _NEWEST] if strategy != "newest" else [_NEWEST]


def _chance(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.astype(float).clip(-700, 700)))


def _as_they_are(scores: Array) -> Array:
    return scores.astype(float)


def _count(scores: Array) -> Array:
    return np.sinh(scores.astype(float))


_BY_RATING = Ranker.fixed(rating=1)
_POPULAR = Step("popular", Ranker.fixed(popularity=1), lambda scores: _count(scores).round())
_NEWEST = Step("newest", Ranker.fixed(newest=1), _as_they_are)
_TASTE = Step("taste", Ranker.fixed(taste=1), _as_they_are)
_FIRST_STEPS: dict[Strategy, list[Step]] = {
    "trending": [Step("trending", Ranker.fixed(trending_500=1), _count)],
    "taste": [_TASTE],
    "together": [Step("together", Ranker.fixed(together=1), _as_they_are), _TASTE],
    "content": [Step("content", Ranker.fixed(any_content=1), _as_they_are), _TASTE],
}
