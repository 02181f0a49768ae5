"""The items with the highest counts, kept in order while the counts grow."""

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.sets import first_eligible
from foldin.core.numeric.top_k import ranked, top_k

_KEPT = 400


class TopCounts:
    """The top of one array of counts. Discard it when any count falls.

    Only an item whose count has grown can enter the top, so an update looks at few items.
    """

    def __init__(self, counts: Floats) -> None:
        self._increased: list[int] = []
        self._rank(top_k(counts, None, _KEPT, None), counts)

    def note_increased(self, items: Codes) -> bool:
        """Note that these counts grew. False once so many have that a new top is as cheap."""
        self._increased += items[: _KEPT + 1].tolist()
        return len(self._increased) <= _KEPT

    def best(self, counts: Floats, eligible: Mask, count: int) -> Codes:
        """The `count` eligible items with the highest counts above 0."""
        if self._increased:
            self._rank(np.concatenate([self._top, np.array(self._increased, np.int32)]), counts)
            self._increased = []
        found = first_eligible(self._top, eligible, count)
        if len(found) < count and len(self._top) == _KEPT:
            return top_k(counts, eligible, count, None)
        return found

    def _rank(self, items: Codes, counts: Floats) -> None:
        self._top: Codes = ranked(items, counts.take(items), _KEPT)
