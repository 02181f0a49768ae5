"""Signals that are the same for everybody: what is trending, popular or new."""

import numpy as np

from foldin.core.live.trending import ALL_TIME, HALF_LIVES, popularity_scale
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.ranking.signals.base import Context, Scorer, Signal

_FAST, _SLOW = 1, 3  # the levels of trending that retrieve candidates


class CountsScorer(Scorer):
    """The decayed count at each half-life, and popularity."""

    def __init__(self, context: Context) -> None:
        self._trending = context.live.trending

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        top = [self._trending.top(level, eligible, count) for level in (_FAST, _SLOW)]
        return np.concatenate(top)

    def features(self, items: Codes, out: Floats) -> None:
        trending = self._trending
        _features(
            trending.counts, trending.popularity, trending.clock, trending.landmark, items, out
        )


@kernel
def _features(
    counts: Floats,
    popularity: Floats,
    clock: float,
    landmark: float,
    items: Codes,
    out: Floats,
) -> None:
    """Write a row for each level of trending, and then one for popularity."""
    for level, half_life in enumerate(HALF_LIVES):
        scale = 0.5 ** ((clock - landmark) / half_life)
        for column, item in enumerate(items):
            out[level, column] = scale * counts[level, item]
    for column, item in enumerate(items):
        out[-1, column] = popularity[item] * popularity_scale(clock)


class PopularScorer(CountsScorer):
    def retrieve(self, eligible: Mask, count: int) -> Codes:
        return self._trending.top(ALL_TIME, eligible, count)

    def features(self, items: Codes, out: Floats) -> None:
        out[0] = self._trending.popularity.take(items)


class TrendingScorer(CountsScorer):
    def retrieve(self, eligible: Mask, count: int) -> Codes:
        return self._trending.top(_FAST, eligible, count)

    def features(self, items: Codes, out: Floats) -> None:
        out[0] = self._trending.counts[_FAST].take(items) * self._trending.scale(_FAST)


class NewestScorer(Scorer):
    """Orders items by age. It can retrieve any item, so it ends each fallback chain."""

    def __init__(self, context: Context) -> None:
        self._catalogue = context.live.catalogue

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        return self._catalogue.newest(eligible, count)

    def features(self, items: Codes, out: Floats) -> None:
        """The rank by age, from 0 to 1. Times themselves would not fit a float32."""
        order = np.lexsort((-items, self._catalogue.created_at().take(items)))
        out[0, order] = np.arange(1, len(items) + 1) / len(items)


_NAMES = (*(f"trending_{half_life}" for half_life in HALF_LIVES), "popularity")
COUNTS = Signal(
    _NAMES,
    CountsScorer,
    candidates=50,
    reason="trending",
    default_weights={"trending_2500": 0.2, "trending_12500": 0.3},
)
POPULAR = Signal(("popularity",), PopularScorer, 200, "popular")
TRENDING = Signal(("trending",), TrendingScorer, 200, "trending")
NEWEST = Signal(("newest",), NewestScorer, 200, "new")
