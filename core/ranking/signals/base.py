"""A signal proposes candidates and scores them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import NO_CODES, Codes, Floats, Mask
from core.kernel import kernel
from core.live.live import Live
from core.model.model import Model
from core.model.profile import Profile
from core.ranking.query import Reason


class Context(NamedTuple):
    model: Model
    live: Live
    profile: Profile


class Scorer:
    """A signal at work on one list. This one has nothing to say."""

    def best(self, eligible: Mask, count: int) -> Codes:
        """Up to `count` eligible items that it favours, in any order."""
        return NO_CODES

    def score(self, items: Codes) -> Floats | float:
        return 0.0

    def shares(self, items: Codes) -> Floats | None:
        """What each item of the history (a column) adds to each item's (a row's) score."""
        return None


SILENT = Scorer()


@dataclass(frozen=True)
class Signal:
    name: str
    bind: Callable[[Context], Scorer]
    proposes: int = 0
    """How many candidates it brings to a short list."""
    reason: Reason | None = None


@dataclass
class Column(Scorer):
    """A number for each item, by code. It favours those above 0."""

    values: Floats
    scale: float = 1.0
    """Scores are asinh(scale × value): linear near 0 and logarithmic beyond."""

    def best(self, eligible: Mask, count: int) -> Codes:
        return largest(self.values, eligible, count)

    def score(self, items: Codes) -> Floats:
        return np.arcsinh(self.values.take(items) * np.float32(self.scale))


@dataclass
class Constant(Scorer):
    """A fact about the user, by which the ranker weighs the other signals."""

    value: float

    def score(self, items: Codes) -> float:
        return self.value


@kernel
def largest(values: Floats, eligible: Mask, count: int) -> Codes:
    """The `count` eligible codes with the largest values above 0. Of equals, the lowest codes."""
    codes, kept = np.empty(4 * count, np.int32), np.empty(4 * count, values.dtype)
    size, floor = 0, values.dtype.type(0)
    for code in range(min(len(values), len(eligible))):
        if values[code] > floor and eligible[code]:
            codes[size], kept[size] = code, values[code]
            size += 1
            if size == len(codes):
                size, floor = count, _keep_largest(codes, kept, count)
    if size > count:
        _keep_largest(codes[:size], kept[:size], count)
    return codes[: min(size, count)]


@kernel
def _keep_largest(codes: Codes, values: Floats, count: int) -> np.float32:
    """Move the `count` largest to the front, in their order, and return the least of them."""
    floor = np.partition(values, len(values) - count)[len(values) - count]
    ties, size = count - (values > floor).sum(), 0
    for row in range(len(values)):
        if values[row] > floor or (values[row] == floor and ties > 0):
            ties -= values[row] == floor
            codes[size], values[size] = codes[row], values[row]
            size += 1
    return floor  # type: ignore[no-any-return]
