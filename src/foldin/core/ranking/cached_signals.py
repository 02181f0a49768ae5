"""Caches the work of the signals that depend only on a user's history and the model.

For a short list, these signals retrieve as if every item were eligible. The result is then the same
for all of the user's requests, so the profile can cache it, and each request only drops what is not
eligible. A list is the same whether the cache is full or empty.
"""

from functools import partial

import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask, ThreadBuffer
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.sets import contains_any, first_eligible, union
from foldin.core.ranking.eligibility import Excluding
from foldin.core.ranking.ensemble import SHORT_LIST, Ensemble
from foldin.core.ranking.signals.base import Context, Scorer, Signal

_MIN_ELIGIBLE_SHARE = 0.75
"""If less of the cached candidates is eligible, the signals retrieve among the eligible items."""
_MAX_CACHED_ITEMS = 300
_ALL_ITEMS = ThreadBuffer(partial(np.ones, dtype=np.bool_))


def cached(signals: tuple[Signal, ...]) -> Signal:
    """Wrap signals into one that has all their features, and uses the profile's cache."""
    features = tuple(name for signal in signals for name in signal.features)
    return Signal(features, partial(_CachedScorer, signals), SHORT_LIST, "history")


class _CachedScorer(Scorer):
    __slots__ = ("_cache", "_context", "_ensemble", "_signals")

    def __init__(self, signals: tuple[Signal, ...], context: Context) -> None:
        self._signals, self._context = signals, context
        self._ensemble: Ensemble | None = None
        self._cache = context.profile.cache
        self._cache.clear_unless(context.model.revision)

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        if count == SHORT_LIST:
            unfiltered = self._unfiltered_candidates(eligible)
            found = first_eligible(unfiltered, eligible, len(unfiltered))
            if len(found) >= _MIN_ELIGIBLE_SHARE * len(unfiltered):
                return found
        return union(self._uncached().retrieve(eligible, count))

    def features(self, items: Codes, out: Floats) -> None:
        cache = self._cache
        if _copy_cached(cache.items, cache.features, items, out):
            return
        out[:] = self._uncached().features(items)
        if len(items) <= _MAX_CACHED_ITEMS:
            cache.items, cache.features = items.copy(), _without_trailing_zero_rows(out)

    def attributions(self, items: Codes, slopes: Floats) -> Floats:
        return self._uncached().attributions(items, slopes)

    def _unfiltered_candidates(self, eligible: Mask) -> Codes:
        """The candidates among all items, less the seen ones unless this list allows some."""
        cache, seen = self._cache, self._context.profile.seen
        with_seen = contains_any(eligible, seen)
        if cache.with_seen != with_seen:
            left_out = NO_CODES if with_seen else seen
            with Excluding(_ALL_ITEMS.get(len(eligible)), left_out) as allowed:
                cache.candidates = union(self._uncached().retrieve(allowed, SHORT_LIST))
            cache.with_seen = with_seen
        return cache.candidates

    def _uncached(self) -> Ensemble:
        """The wrapped signals. Binding them is much of their work, so it waits for a miss."""
        if self._ensemble is None:
            self._ensemble = Ensemble(self._signals, self._context)
        return self._ensemble


@kernel
def _copy_cached(cached_items: Codes, features: Floats, items: Codes, out: Floats) -> bool:
    """Copy the items' features to `out`, or return False if one is not cached. Both are sorted."""
    place = 0
    for column, item in enumerate(items):
        while place < len(cached_items) and cached_items[place] < item:
            place += 1
        if place == len(cached_items) or cached_items[place] != item:
            return False
        for row in range(len(features)):
            out[row, column] = features[row, place]
    return True


@kernel
def _without_trailing_zero_rows(features: Floats) -> Floats:
    rows = len(features)
    while rows and not features[rows - 1].any():
        rows -= 1
    return features[:rows].copy()
