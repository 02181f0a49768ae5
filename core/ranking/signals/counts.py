"""Signals that are the same for everybody: what is popular, trending or new."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Codes, Floats, Longs, Mask
from core.live.trending import Trending
from core.ranking.signals.base import Column, Context, Scorer, largest


def popularity(context: Context) -> Scorer:
    return Column(context.live.trending.picks)


def trending(level: int) -> Callable[[Context], Scorer]:
    def bind(context: Context) -> Scorer:
        counts = context.live.trending
        return Column(counts.counts[level], counts.scale(level))

    return bind


@dataclass
class Age(Scorer):
    """How many picks ago, of any item, an item had its first."""

    trending: Trending

    def score(self, items: Codes) -> Floats:
        since = np.float32(self.trending.clock) - self.trending.first_picked.take(items)
        return np.arcsinh(since * (self.trending.picks.take(items) > 0) / 100)


def age(context: Context) -> Scorer:
    return Age(context.live.trending)


@dataclass
class Newest(Scorer):
    """Favours every item, so it ends each fallback chain."""

    created_at: Longs

    def best(self, eligible: Mask, count: int) -> Codes:
        return largest(self.created_at - (self.created_at.min() - 1), eligible, count)

    def score(self, items: Codes) -> Floats:
        """The place in order of age, from 0 to 1. Times themselves would not fit a float32."""
        order = np.lexsort((-items, self.created_at.take(items)))
        return ((np.argsort(order) + 1) / len(items)).astype(np.float32)


def newest(context: Context) -> Scorer:
    return Newest(context.live.catalogue.created_at())
