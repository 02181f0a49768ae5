"""The input and the output of ranking."""

from typing import Literal, NamedTuple

import msgspec

from foldin.client.arguments import Seen
from foldin.client.replies import Strategy
from foldin.core.catalogue.filter import Filter
from foldin.core.model.profile import Profile
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Mask

ReasonKind = Literal["history", "tags", "trending", "popular", "new", "rating", "explore"]


class WeightedFilter(NamedTuple):
    where: Filter
    by: float


class Query(msgspec.Struct, frozen=True, eq=False):
    """What a list is for, and its options. docs/api.md describes those."""

    strategy: Strategy
    k: int
    profile: Profile
    """Whom the list is for. A list for nobody takes the profile of `NOBODY`."""
    seeds: Profile | None = None
    """An item to find others like, or a cart: it is scored in place of the profile, and its
    items are left out. The profile still says what has been seen, and predicts the ratings."""
    seen: Seen = "exclude"
    exclude: Codes = NO_CODES
    """Includes the earlier pages' items. Here and in `candidates`, unknown codes are ignored."""
    depth: int = 0
    """How many items the earlier pages had."""
    candidates: Codes | None = None
    where: Filter | None = None
    boosts: tuple[WeightedFilter, ...] = ()
    diversity: float = 0.0
    explore: float = 0.0
    explain: bool = False


class Because(NamedTuple):
    """Why an item is in a list."""

    reason: ReasonKind
    items: Codes = NO_CODES
    """For `history`: the items that added most to the score, the strongest first."""


class Page(msgspec.Struct, frozen=True, eq=False):
    """The ranked items, and what is known of each."""

    strategy: Strategy
    """What answered: `popular` where a personal list was asked for and nothing is known."""
    items: Codes
    scores: Array
    predicted_ratings: Array | None
    more: bool
    """Whether further items qualify."""
    explored: Mask | None = None
    because: list[Because] | None = None
