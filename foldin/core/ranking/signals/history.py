"""Signals from the user's own history: the items in it that may come again, and its shape."""

import numpy as np

from foldin.core.live.trending import popularity_scale
from foldin.core.numeric.arrays import Array, Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import top_k
from foldin.core.ranking.signals.base import Context, Scorer, Signal

_LATEST = 20


class Repeats(Scorer):
    """How often the user has picked an item, and how lately."""

    def __init__(self, context: Context) -> None:
        self._profile = context.profile

    def best(self, eligible: Mask, count: int) -> Codes:
        profile = self._profile
        return _most_picked(profile.items, profile.affinity, profile.picks, eligible, count)

    def score(self, items: Codes, out: Floats) -> None:
        profile = self._profile
        _repeats(profile.items, profile.affinity, profile.picks, items, out)

    def shares(self, items: Codes, slopes: Floats) -> Floats | None:
        scores = np.zeros_like(slopes)
        self.score(np.sort(items), scores)
        if not scores.any():
            return None
        worth = (slopes * scores[:, np.argsort(np.argsort(items))]).sum(axis=0)
        return (items[:, None] == self._profile.items) * worth[:, None]  # type: ignore[no-any-return]


@kernel
def _most_picked(own: Codes, affinity: Floats, picks: Array, eligible: Mask, count: int) -> Codes:
    worth = np.zeros(len(own), np.float32)
    for row, item in enumerate(own):
        if affinity[row] > 0 and item >= 0:
            worth[row] = picks[row] + 2 * row / len(own)
    return top_k(worth, eligible, count, own)


@kernel
def _repeats(own: Codes, affinity: Floats, picks: Array, items: Codes, out: Floats) -> None:
    """`items` are sorted."""
    later = 0
    for row in range(len(own) - 1, -1, -1):
        if affinity[row] > 0:
            later += 1
            column = np.searchsorted(items, own[row])
            if column < len(items) and items[column] == own[row]:
                out[0, column], out[1, column] = picks[row], 30 / later


class User(Scorer):
    """Facts that are the same for every item. The ranker weighs the other signals by them."""

    def __init__(self, context: Context) -> None:
        self._profile, self._trending = context.profile, context.live.trending

    def score(self, items: Codes, out: Floats) -> None:
        profile, trending = self._profile, self._trending
        _facts(profile.items, profile.affinity, trending.popularity, trending.clock, out)


@kernel
def _facts(own: Codes, affinity: Floats, picks: Floats, clock: float, out: Floats) -> None:
    """The history's length; whether it is empty; and how popular its latest items are."""
    length, mainstream = 0, 0.0
    for row in range(len(own) - 1, -1, -1):
        if affinity[row] != 0:
            if length < _LATEST and 0 <= own[row] < len(picks):
                mainstream += np.log1p(picks[own[row]] * popularity_scale(clock))
            length += 1
    out[0], out[1] = length, length == 0
    out[2] = np.expm1(mainstream / max(min(length, _LATEST), 1))


REPEATS = Signal(("repeats", "last_picked"), Repeats, 60, "history")
USER = Signal(("history_length", "no_history", "mainstream"), User)
