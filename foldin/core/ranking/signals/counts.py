"""Signals that are the same for everybody: what is trending, popular or new."""

import numpy as np

from foldin.core.live.trending import EVER, HALF_LIVES, popularity_scale
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.ranking.signals.base import Context, Scorer, Signal

_FAST, _SLOW = 1, 3  # the levels of trending that propose


class Counts(Scorer):
    def __init__(self, context: Context) -> None:
        self._trending = context.live.trending

    def best(self, eligible: Mask, count: int) -> Codes:
        leaders = [self._trending.leaders(level, eligible, count) for level in (_FAST, _SLOW)]
        return np.concatenate(leaders)

    def score(self, items: Codes, out: Floats) -> None:
        now = self._trending
        _score(now.counts, now.popularity, now.clock, now.origin, items, out)


@kernel
def _score(
    counts: Floats,
    picks: Floats,
    clock: float,
    origin: float,
    items: Codes,
    out: Floats,
) -> None:
    """Each level of trending, and then popularity."""
    for level, half_life in enumerate(HALF_LIVES):
        scale = 0.5 ** ((clock - origin) / half_life)
        for column, item in enumerate(items):
            out[level, column] = scale * counts[level, item]
    for column, item in enumerate(items):
        out[-1, column] = picks[item] * popularity_scale(clock)


class Popular(Counts):
    def best(self, eligible: Mask, count: int) -> Codes:
        return self._trending.leaders(EVER, eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._trending.popularity.take(items)


class Trending(Counts):
    def best(self, eligible: Mask, count: int) -> Codes:
        return self._trending.leaders(_FAST, eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._trending.counts[_FAST].take(items) * self._trending.scale(_FAST)


class Newest(Scorer):
    """Favours every item, so it ends each fallback chain."""

    def __init__(self, context: Context) -> None:
        self._catalogue = context.live.catalogue

    def best(self, eligible: Mask, count: int) -> Codes:
        return self._catalogue.newest(eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        """The place in order of age, from 0 to 1. Times themselves would not fit a float32."""
        order = np.lexsort((-items, self._catalogue.created_at().take(items)))
        out[0, order] = np.arange(1, len(items) + 1) / len(items)


_NAMES = (*(f"trending_{half_life}" for half_life in HALF_LIVES), "popularity")
COUNTS = Signal(_NAMES, Counts, 50, "trending")
POPULAR = Signal(("popularity",), Popular, 200, "popular")
TRENDING = Signal(("trending",), Trending, 200, "trending")
NEWEST = Signal(("newest",), Newest, 200, "new")
