"""A signal proposes candidates and scores them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.model.profile import Profile
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask
from foldin.core.ranking.query import Reason


class Context(NamedTuple):
    model: Model
    live: Live
    profile: Profile


class Scorer:
    """A signal at work on one list. This one has nothing to say."""

    __slots__ = ()

    def best(self, eligible: Mask, count: int) -> Codes:
        """About `count` eligible items that it favours, in any order."""
        return NO_CODES

    def score(self, items: Codes, out: Floats) -> None:
        """`out` is zeros, with a row for each of the signal's names and a column for each item."""

    def shares(self, items: Codes, slopes: Floats) -> Floats | None:
        """What each of the history's last items (a column) adds to each item (a row).

        `slopes`, in the shape of `out`, says what a unit of each score is worth.
        """
        return None


SILENT = Scorer()


@dataclass(frozen=True, eq=False, slots=True)
class Signal:
    names: tuple[str, ...]
    """Of its scores. It gives several where they share their work."""
    bind: Callable[[Context], Scorer]
    proposes: int = 0
    """How many candidates it brings to a short list."""
    reason: Reason | None = None
