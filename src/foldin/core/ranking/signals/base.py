"""A signal retrieves candidates for a list, and computes features of them for the ranker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.model.profile import Profile
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask
from foldin.core.ranking.query import ReasonKind


class Context(NamedTuple):
    """What a signal may read."""

    model: Model
    live: Live
    profile: Profile


class Scorer:
    """A signal bound to one list's context. This base retrieves nothing, and its features are 0."""

    __slots__ = ()

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        """About `count` eligible candidates, in any order."""
        return NO_CODES

    def features(self, items: Codes, out: Floats) -> None:
        """Write the features of sorted items to `out`: zeros, with a row for each feature."""

    def attributions(self, items: Codes, slopes: Floats) -> Floats | None:
        """What each of the history's last items (a column) adds to each item's logit (a row).

        `slopes` has the logit's derivative by each feature, in the shape of `out`.
        """
        return None


SILENT = Scorer()
"""For a signal that does not apply to a list."""


@dataclass(frozen=True, eq=False, slots=True)
class Signal:
    features: tuple[str, ...]
    """The names of its features. Models store the ranker's weights under these, so they stay."""
    bind: Callable[[Context], Scorer]
    candidates: int = 0
    """How many it retrieves for a short list."""
    reason: ReasonKind | None = None
    """What `explain` calls it. A `history` signal is cached, so it must not read `Live`."""
    default_weights: Mapping[str, float] = field(default_factory=dict)
    """Its features' weights where there is too little data to learn a ranker. Others weigh 0."""
    not_learned: tuple[str, ...] = ()
    """The features that always keep their default weight."""
