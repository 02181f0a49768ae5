"""How many users interacted positively with each item: in all, and with exponential decay.

Time is measured on a *clock* that interactions advance, not in hours. That suits any level of
traffic, and any gap between an import and today. An item's count at half-life h is

    Σ w · 2^((t − clock) / h)

over its interactions, each with a weight w and the clock's value t when it came. Decaying every
count at each interaction would be slow, so this uses forward decay (Cormode et al., 2009). It
stores Σ w · 2^((t − landmark) / h), which only grows, and scales that when it is read.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np

from foldin.core.live.top_counts import TopCounts
from foldin.core.live.undo_log import ENTRY, UndoLog
from foldin.core.numeric.arrays import Array, Codes, Doubles, Floats, Longs, Mask, grown
from foldin.core.numeric.kernel import kernel, kernel_with_gil

HALF_LIVES = (100, 500, 2_500, 12_500, 62_500)
"""On the clock. A *level* is a place in this tuple."""
ALL_TIME = -1
"""The level of the counts that do not decay."""

_HALF_LIVES = np.array(HALF_LIVES, np.float64)
_LANDMARK_SPAN = 15 * HALF_LIVES[0]
"""The landmark moves up when the clock is this far ahead, so that float32 stays precise."""
_UNDO_SPAN = 15 * HALF_LIVES[0]
_FULL_WEIGHT_UP_TO = 20
_STORED_ENTRY = np.dtype([("item", "<i4"), ("voice", "<f4"), ("time", "<i8"), ("clock", "<f8")])


def interaction_weight(earlier: Array) -> Floats:
    """The weight of a user's interaction that follows this many others: min(1, √(20 / n)) for the
    n-th, so that no one user outweighs the rest."""
    number = np.maximum(earlier + 1, _FULL_WEIGHT_UP_TO)
    return np.asarray(np.sqrt(_FULL_WEIGHT_UP_TO / number), np.float32)


@kernel
def popularity_scale(clock: float) -> float:
    """Turns popularity into a count per 100,000 interactions, which stays put as a store grows."""
    return 100_000 / (clock + 100_000)


class Trending:
    """Counts by item code. The arrays may be longer or shorter than the catalogue."""

    def __init__(self, clock: float = 0.0) -> None:
        self.popularity: Floats = np.zeros(0, np.float32)
        """The users who interacted positively with each item."""
        self.impressions: Floats = np.zeros(0, np.float32)
        """The users who were shown each item."""
        self.counts: Floats = np.zeros((len(HALF_LIVES), 0), np.float32)
        """A row of forward-decayed counts for each level. `scale` makes them current."""
        self.clock = float(clock)
        self.landmark = 0.0
        self._clock_debt = 0.0
        """How far removed interactions had advanced the clock. New ones pay this off first, so
        that adding and removing again and again cannot age everybody else's."""
        self._undo = UndoLog()
        self._tops: dict[int, TopCounts] = {}

    def top(self, level: int, eligible: Mask, count: int) -> Codes:
        """The `count` eligible items with the highest counts at a level."""
        counts = self.popularity if level == ALL_TIME else self.counts[level]
        if level not in self._tops:
            self._tops[level] = TopCounts(counts)
        return self._tops[level].best(counts, eligible, count)

    def scale(self, level: int) -> float:
        """The factor that decays a level's stored counts to the present."""
        return float(0.5 ** ((self.clock - self.landmark) / HALF_LIVES[level]))

    def add(self, items: Codes, weights: Floats, times: Longs) -> None:
        """Count users' first positive interactions with items, given in time order."""
        if not len(items):
            return
        clocks, self._clock_debt, size = _advance(items, weights, self.clock, self._clock_debt)
        self.clock = float(clocks[-1])
        self.reserve(size)
        if self.clock - self.landmark > _LANDMARK_SPAN:
            self._move_landmark()
        _accumulate(items, weights, clocks, self.landmark, self.popularity, self.counts)
        self._tops = {level: top for level, top in self._tops.items() if top.note_increased(items)}
        last = slice(clocks.searchsorted(self.clock - _UNDO_SPAN), None)
        self._undo.append(items[last], weights[last], times[last], clocks[last])

    def remove(self, interactions: list[tuple[int, int]]) -> None:
        """Subtract interactions, each given as (item, time).

        One that is in the undo log is subtracted exactly, and an older one at the most that it can
        still weigh. So adding and removing neither raises an item nor lowers it.
        """
        items = np.array([item for item, _ in interactions])
        weights, clocks = np.ones(len(items)), np.full(len(items), self.clock - _UNDO_SPAN)
        for place, (weight, clock) in self._undo.pop(interactions).items():
            weights[place], clocks[place] = weight, clock
            self._clock_debt += weight**2
        self.reserve(int(items.max()) + 1)
        self.popularity[items] = np.maximum(self.popularity[items] - 1, 0)
        stored = weights * _decay(self.landmark - clocks)
        self.counts[:, items] = np.maximum(self.counts[:, items] - stored, 0)
        self._tops.clear()

    def add_impressions(self, items: Codes) -> None:
        self.reserve(int(items.max(initial=-1)) + 1)
        np.add.at(self.impressions, items, 1)

    def reserve(self, size: int) -> None:
        """Make room for the codes below `size`."""
        if size > len(self.popularity):
            self.popularity = grown(self.popularity, size)
            self.impressions = grown(self.impressions, size)
            self.counts = np.ascontiguousarray(grown(self.counts.T, size).T)

    def to_arrays(self) -> dict[str, Array]:
        """A copy of the state, under the names that the store's snapshot uses."""
        return {
            "picks": self.popularity.copy(),
            "impressions": self.impressions.copy(),
            "counts": self.counts.copy(),
            "clock": np.array(self.clock),
            "origin": np.array(self.landmark),
            "owed": np.array(self._clock_debt),
            "recent": self._undo.entries.astype(_STORED_ENTRY),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        trending = cls(float(arrays["clock"]))
        trending.popularity, trending.impressions = arrays["picks"], arrays["impressions"]
        trending.counts, trending.landmark = arrays["counts"], float(arrays["origin"])
        trending._clock_debt = float(arrays["owed"])
        trending._undo = UndoLog(arrays["recent"].astype(ENTRY))
        return trending

    def _move_landmark(self) -> None:
        self.counts *= _decay(self.clock - self.landmark)
        self.landmark = self.clock
        self._tops.clear()  # rounding can make ties, and zeros
        self._undo.forget_until(self.clock - _UNDO_SPAN)


def _decay(elapsed: float | Doubles) -> Doubles:
    """2^(−elapsed / h), with a row for each half-life h."""
    return 0.5 ** (elapsed / _HALF_LIVES[:, None])


@kernel_with_gil
def _advance(
    items: Codes, weights: Floats, clock: float, debt: float
) -> tuple[Doubles, float, int]:
    """The clock after each interaction, the debt that is left, and the highest code plus one."""
    clocks, advanced = np.empty(len(weights)), 0.0
    for row, weight in enumerate(weights):
        advanced += weight * weight  # squared, so that even a long history moves the clock little
        clocks[row] = clock + max(advanced - debt, 0)
    return clocks, max(debt - advanced, 0), int(items.max()) + 1


@kernel_with_gil
def _accumulate(
    items: Codes,
    weights: Floats,
    clocks: Doubles,
    landmark: float,
    popularity: Floats,
    counts: Floats,
) -> None:
    for row, item in enumerate(items):
        popularity[item] += 1
        for level, half_life in enumerate(_HALF_LIVES):
            doublings = (clocks[row] - landmark) / half_life
            if doublings > -60:
                counts[level, item] += weights[row] * 2.0**doublings
