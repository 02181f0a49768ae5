"""Signals from the history alone: the items that the user may want again, and its shape."""

import numpy as np

from foldin.core.live.trending import popularity_scale
from foldin.core.numeric.arrays import Array, Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import top_k
from foldin.core.ranking.signals.base import Context, Scorer, Signal

_LATEST = 20


class RepeatsScorer(Scorer):
    """How often the user has interacted positively with an item, and how lately."""

    def __init__(self, context: Context) -> None:
        self._profile = context.profile

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        profile = self._profile
        return _most_repeated(profile.items, profile.affinity, profile.positives, eligible, count)

    def features(self, items: Codes, out: Floats) -> None:
        profile = self._profile
        _repeats(profile.items, profile.affinity, profile.positives, items, out)

    def attributions(self, items: Codes, slopes: Floats) -> Floats | None:
        scores = np.zeros_like(slopes)
        self.features(np.sort(items), scores)
        if not scores.any():
            return None
        values = (slopes * scores[:, np.argsort(np.argsort(items))]).sum(axis=0)
        return (items[:, None] == self._profile.items) * values[:, None]  # type: ignore[no-any-return]


@kernel
def _most_repeated(
    own: Codes, affinity: Floats, positives: Array, eligible: Mask, count: int
) -> Codes:
    values = np.zeros(len(own), np.float32)
    for row, item in enumerate(own):
        if affinity[row] > 0 and item >= 0:
            values[row] = positives[row] + 2 * row / len(own)
    return top_k(values, eligible, count, own)


@kernel
def _repeats(own: Codes, affinity: Floats, positives: Array, items: Codes, out: Floats) -> None:
    """Write the count of positives, and 30 / the item's rank by recency. `items` are sorted."""
    later = 0
    for row in range(len(own) - 1, -1, -1):
        if affinity[row] > 0:
            later += 1
            column = np.searchsorted(items, own[row])
            if column < len(items) and items[column] == own[row]:
                out[0, column], out[1, column] = positives[row], 30 / later


class UserScorer(Scorer):
    """Features that are the same for every item. The ranker weighs the others by them."""

    def __init__(self, context: Context) -> None:
        self._profile, self._trending = context.profile, context.live.trending

    def features(self, items: Codes, out: Floats) -> None:
        profile, trending = self._profile, self._trending
        _user_features(profile.items, profile.affinity, trending.popularity, trending.clock, out)


@kernel
def _user_features(
    own: Codes, affinity: Floats, popularity: Floats, clock: float, out: Floats
) -> None:
    """Write the history's length, whether it is empty, and the popularity of its latest items."""
    length, mainstream = 0, 0.0
    for row in range(len(own) - 1, -1, -1):
        if affinity[row] != 0:
            if length < _LATEST and 0 <= own[row] < len(popularity):
                mainstream += np.log1p(popularity[own[row]] * popularity_scale(clock))
            length += 1
    out[0], out[1] = length, length == 0
    out[2] = np.expm1(mainstream / max(min(length, _LATEST), 1))


REPEATS = Signal(
    ("repeats", "last_picked"),
    RepeatsScorer,
    candidates=60,
    reason="history",
    default_weights={"repeats": 1.0},
)
USER = Signal(("history_length", "no_history", "mainstream"), UserScorer)
