"""How many users picked each item: ever, and lately."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from foldin.core.live.top_counts import TopCounts
from foldin.core.numeric.arrays import Array, Codes, Doubles, Floats, Longs, Mask, grown
from foldin.core.numeric.kernel import kernel, kernel_with_gil

HALF_LIVES = (100, 500, 2_500, 12_500, 62_500)
"""In picks, not in hours: that suits any traffic, and any gap between an import and today."""
_HALF_LIVES = np.array(HALF_LIVES, np.float64)
_RESCALE_AFTER = _REMEMBERED = 15 * HALF_LIVES[0]
_FULL_VOICE = 20
_PICK = np.dtype([("item", "<i4"), ("voice", "<f4"), ("time", "<i8"), ("clock", "<f8")])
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

    popularity: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    impressions: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    counts: Floats = field(default_factory=lambda: np.zeros((len(HALF_LIVES), 0), np.float32))
    clock: float = 0.0
    origin: float = 0.0
    """The clock at which stored counts equal decayed ones."""
    owed: float = 0.0
    """How far picks that were taken back had moved the clock. It stands until that is made up."""
    recent: Array = field(default_factory=lambda: np.empty(0, _PICK))
    """The latest picks, so that they can be taken back exactly."""

    def __post_init__(self) -> None:
        # A whole number, as from a snapshot, would make a request compile its kernels again.
        self.clock, self.origin, self.owed = map(float, (self.clock, self.origin, self.owed))
        self._leaders: dict[int, TopCounts] = {}
        self._room = self.recent
        """`recent` is the start of this, so that a new pick does not copy the others."""

    def to_arrays(self) -> dict[str, Array]:
        """A copy, under the names that the store's snapshot uses."""
        fields = asdict(self)
        return {"picks": fields.pop("popularity"), **fields}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Trending:
        fields: dict[str, Any] = {name: x if x.ndim else x.item() for name, x in arrays.items()}
        return cls(fields.pop("picks"), **fields)

    def leaders(self, level: int, eligible: Mask, count: int) -> Codes:
        """The `count` eligible items with the highest counts."""
        counts = self.popularity if level == EVER else self.counts[level]
        if level not in self._leaders:
            self._leaders[level] = TopCounts(counts)
        return self._leaders[level].best(counts, eligible, count)

    def scale(self, level: int) -> float:
        return float(0.5 ** ((self.clock - self.origin) / HALF_LIVES[level]))

    def add(self, items: Codes, voices: Floats, times: Longs) -> None:
        """Count users' first picks of items, given in time order."""
        if not len(items):
            return
        clocks, self.owed, size = _clocks(items, voices, self.clock, self.owed)
        self.clock = float(clocks[-1])
        self.reserve(size)
        self._leaders = {at: each for at, each in self._leaders.items() if each.note_risen(items)}
        if self.clock - self.origin > _RESCALE_AFTER:
            self.counts *= _decay(self.clock - self.origin)
            self.origin = self.clock
            self._leaders.clear()  # rounding can make ties, and zeros
            self._keep_recent(self.recent["clock"] > self.clock - _REMEMBERED)
        _count(items, voices, clocks, self.origin, self.popularity, self.counts)

        first = int(clocks.searchsorted(self.clock - _REMEMBERED))
        start, end = len(self.recent), len(self.recent) + len(items) - first
        self._room = grown(self._room, end)
        self.recent = self._room[:end]
        _remember(items, voices, times, clocks, self.recent[start:])

    def remove(self, picks: list[tuple[int, int]]) -> None:
        """Take back (item, time) picks: a recent one exactly, and an older one at the most that
        it can still weigh. So picking and unpicking neither lifts an item nor sinks it."""
        items, times = np.array(picks).T
        self.reserve(int(items.max()) + 1)
        self._leaders.clear()
        voices, clocks = np.ones(len(items)), np.full(len(items), self.clock - _REMEMBERED)
        places, keep = (
            {pick: n for n, pick in enumerate(picks)},
            np.ones(len(self.recent), np.bool_),
        )
        for row in np.flatnonzero(np.isin(self.recent["time"], times)):
            item, voice, time, clock = self.recent[row].item()
            if (place := places.pop((item, time), None)) is not None:
                voices[place], clocks[place], keep[row] = voice, clock, False
                self.owed += voice**2
        self._keep_recent(keep)
        self.popularity[items] = np.maximum(self.popularity[items] - 1, 0)
        weights = voices * _decay(self.origin - clocks)
        self.counts[:, items] = np.maximum(self.counts[:, items] - weights, 0)

    def show(self, items: Codes) -> None:
        self.reserve(int(items.max(initial=-1)) + 1)
        np.add.at(self.impressions, items, 1)

    def reserve(self, items: int) -> None:
        if items > len(self.popularity):
            self.popularity = grown(self.popularity, items)
            self.impressions = grown(self.impressions, items)
            self.counts = np.ascontiguousarray(grown(self.counts.T, items).T)

    def _keep_recent(self, keep: Mask) -> None:
        if not keep.all():
            self.recent = self._room = self.recent.compress(keep)


def _decay(picks: float | Doubles) -> Doubles:
    """A row for each level."""
    return 0.5 ** (picks / _HALF_LIVES[:, None])


@kernel_with_gil
def _clocks(items: Codes, voices: Floats, clock: float, owed: float) -> tuple[Doubles, float, int]:
    """The clock after each pick, what is then still owed, and the room that the items need."""
    clocks, moved = np.empty(len(voices)), 0.0
    for row, voice in enumerate(voices):
        # By the square, no one history can move the clock far, and so fade everybody else's.
        moved += voice * voice
        clocks[row] = clock + max(moved - owed, 0)
    return clocks, max(owed - moved, 0), int(items.max()) + 1


@kernel_with_gil
def _remember(items: Codes, voices: Floats, times: Longs, clocks: Doubles, out: Array) -> None:
    """The last picks, as many as fit."""
    for row, pick in enumerate(out, len(items) - len(out)):
        pick.item, pick.time = items[row], times[row]
        pick.voice, pick.clock = voices[row], clocks[row]


@kernel_with_gil
def _count(
    items: Codes, voices: Floats, clocks: Doubles, origin: float, picks: Floats, counts: Floats
) -> None:
    for row, item in enumerate(items):
        picks[item] += 1
        for level, half_life in enumerate(_HALF_LIVES):
            doublings = (clocks[row] - origin) / half_life
            if doublings > -60:
                counts[level, item] += voices[row] * 2.0**doublings
