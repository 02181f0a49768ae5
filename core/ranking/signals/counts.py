"""Signals that are the same for everybody: what is trending, popular or new."""

import numpy as np

from core.arrays import Codes, Floats, Mask
from core.kernel import kernel
from core.largest import largest
from core.live.trending import EVER, HALF_LIVES
from core.ranking.signals.base import Context, Scorer, Signal

_FAST, _SLOW = 1, 3  # the levels of trending that propose
_PER_PICKS = 100_000
"""Popularity is counted per this many picks, so that it means the same as the store grows."""


class Counts(Scorer):
    def __init__(self, context: Context) -> None:
        self._trending = context.live.trending

    def best(self, eligible: Mask, count: int) -> Codes:
        leaders = [self._trending.leaders(level, eligible, count) for level in (_FAST, _SLOW)]
        return np.concatenate(leaders)

    def score(self, items: Codes, out: Floats) -> None:
        now = self._trending
        _score(now.counts, now.picks, now.first_picked, now.clock, now.origin, items, out)


@kernel
def _score(
    counts: Floats,
    picks: Floats,
    first_picked: Floats,
    clock: float,
    origin: float,
    items: Codes,
    out: Floats,
) -> None:
    """Each level of trending; popularity; and the hundreds of picks since the item's first."""
    for level, half_life in enumerate(HALF_LIVES):
        scale = 0.5 ** ((clock - origin) / half_life)
        for column, item in enumerate(items):
            out[level, column] = scale * counts[level, item]
    for column, item in enumerate(items):
        out[-2, column] = picks[item] * (_PER_PICKS / (clock + _PER_PICKS))
        out[-1, column] = max(clock - first_picked[item], 0) / 100 if picks[item] else 0


class Popular(Counts):
    def best(self, eligible: Mask, count: int) -> Codes:
        return self._trending.leaders(EVER, eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._trending.picks.take(items)


class Trending(Counts):
    def best(self, eligible: Mask, count: int) -> Codes:
        return self._trending.leaders(_FAST, eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._trending.counts[_FAST].take(items) * self._trending.scale(_FAST)


class Newest(Scorer):
    """Favours every item, so it ends each fallback chain."""

    def __init__(self, context: Context) -> None:
        self._created_at = context.live.catalogue.created_at()

    def best(self, eligible: Mask, count: int) -> Codes:
        return largest(self._created_at - (self._created_at.min() - 1), eligible, count, None)

    def score(self, items: Codes, out: Floats) -> None:
        """The place in order of age, from 0 to 1. Times themselves would not fit a float32."""
        order = np.lexsort((-items, self._created_at.take(items)))
        out[0, order] = np.arange(1, len(items) + 1) / len(items)


_NAMES = (*(f"trending_{half_life}" for half_life in HALF_LIVES), "popularity", "age")
COUNTS = Signal(_NAMES, Counts, 50, "trending")
POPULAR = Signal(("popularity",), Popular, 200, "popular")
TRENDING = Signal(("trending",), Trending, 200, "trending")
NEWEST = Signal(("newest",), Newest, 200, "new")
