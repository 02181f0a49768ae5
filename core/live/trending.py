"""How many users picked each item: ever, and lately."""

from dataclasses import dataclass, field

import numpy as np

from core.arrays import Array, Codes, Doubles, Floats, Mask, grown
from core.kernel import kernel
from core.largest import first_eligible, largest

HALF_LIVES = (100, 500, 2_500, 12_500, 62_500)
"""In picks, not in hours: that suits any traffic, and any gap between an import and today."""
_HALF_LIVES = np.array(HALF_LIVES, np.float64)
_RESCALE_AFTER = 30 * HALF_LIVES[0]
_FULL_VOICE = 20
_LEADERS = 400
EVER = -1
"""The level at which picks do not decay."""


def voice(earlier_picks: Array) -> Floats:
    """What a user's next pick counts for. It fades, so that nobody drowns out the others."""
    return np.asarray(np.sqrt(_FULL_VOICE / np.maximum(earlier_picks + 1, _FULL_VOICE)), np.float32)


@kernel
def popularity_scale(clock: float) -> float:
    """Makes a count one per 100,000 picks, so that it keeps its meaning as a store grows."""
    return 100_000 / (clock + 100_000)


@dataclass(eq=False)
class Trending:
    """Arrays by item code, which may be longer or shorter than the catalogue.

    Rather than decay every count at every pick, each new pick weighs more than the last;
    `scale` turns the stored counts into decayed ones.
    """

    picks: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    impressions: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    counts: Floats = field(default_factory=lambda: np.zeros((len(HALF_LIVES), 0), np.float32))
    clock: float = 0.0
    origin: float = 0.0
    """The clock at which stored counts equal decayed ones."""

    def __post_init__(self) -> None:
        self._leaders: dict[int, Codes] = {}

    def leaders(self, level: int, eligible: Mask, count: int) -> Codes:
        """The `count` eligible items with the highest counts. The top ones are kept in order."""
        counts = self.picks if level == EVER else self.counts[level]
        if (ordered := self._leaders.get(level)) is None:
            top = largest(counts, None, _LEADERS, None)
            ordered = self._leaders[level] = top[np.argsort(-counts[top], kind="stable")]
        found = first_eligible(ordered, eligible, count)
        if len(found) < count and len(ordered) == _LEADERS:
            return largest(counts, eligible, count, None)
        return found

    def scale(self, level: int) -> float:
        return float(0.5 ** ((self.clock - self.origin) / HALF_LIVES[level]))

    def add(self, items: Codes, voices: Floats) -> None:
        """Count users' first picks of items, given in time order."""
        self.reserve(int(items.max(initial=-1)) + 1)
        self._leaders.clear()
        start, self.clock = self.clock, self.clock + float(voices.sum(dtype=np.float64))
        if self.clock - self.origin > _RESCALE_AFTER:
            self.counts *= self._scales()
            self.origin = self.clock
        _count(items, voices, start, self.origin, self.picks, self.counts)

    def remove(self, items: Codes) -> None:
        """Take picks back at full weight, so that picking and unpicking cannot lift an item."""
        self.reserve(int(items.max(initial=-1)) + 1)
        self._leaders.clear()
        self.picks[items] = np.maximum(self.picks[items] - 1, 0)
        self.counts[:, items] = np.maximum(self.counts[:, items] - 1 / self._scales(), 0)

    def show(self, items: Codes) -> None:
        self.reserve(int(items.max(initial=-1)) + 1)
        np.add.at(self.impressions, items, 1)

    def reserve(self, items: int) -> None:
        if items > len(self.picks):
            self.picks = grown(self.picks, items)
            self.impressions = grown(self.impressions, items)
            self.counts = np.ascontiguousarray(grown(self.counts.T, items).T)

    def _scales(self) -> Doubles:
        return np.array([[self.scale(level)] for level in range(len(HALF_LIVES))])


@kernel
def _count(
    items: Codes,
    voices: Floats,
    clock: float,
    origin: float,
    picks: Floats,
    counts: Floats,
) -> None:
    for row, item in enumerate(items):
        clock += voices[row]
        picks[item] += 1
        for level, half_life in enumerate(_HALF_LIVES):
            doublings = (clock - origin) / half_life
            if doublings > -60:
                counts[level, item] += voices[row] * 2.0**doublings
