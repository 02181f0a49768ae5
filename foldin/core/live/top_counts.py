"""The items with the highest counts, kept in order while counts grow."""

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import first_eligible, top_k

_KEPT = 400


class TopCounts:
    """Only an item whose count has grown can overtake one of them, so few need a second look."""

    def __init__(self, counts: Floats) -> None:
        self._risen: list[int] = []
        self._ordered = _in_order(top_k(counts, None, _KEPT, None), counts)

    def note_risen(self, items: Codes) -> bool:
        """False once so many have risen that starting anew is as cheap."""
        self._risen += items[: _KEPT + 1].tolist()
        return len(self._risen) <= _KEPT

    def best(self, counts: Floats, eligible: Mask, count: int) -> Codes:
        if self._risen:
            contenders = np.concatenate([self._ordered, np.array(self._risen, np.int32)])
            self._ordered, self._risen = _in_order(contenders, counts), []
        found = first_eligible(self._ordered, eligible, count)
        if len(found) < count and len(self._ordered) == _KEPT:
            return top_k(counts, eligible, count, None)
        return found


@kernel
def _in_order(items: Codes, counts: Floats) -> Codes:
    """The best, each once. Of equal counts, the earlier item leads. Quick if most are sorted."""
    ordered, size = np.empty(len(items), np.int32), 0
    for item in items:
        slot = size
        while slot and (counts[ordered[slot - 1]], item) < (counts[item], ordered[slot - 1]):
            slot -= 1
        if not slot or ordered[slot - 1] != item:
            for later in range(size, slot, -1):
                ordered[later] = ordered[later - 1]
            ordered[slot], size = item, size + 1
    return ordered[: min(size, _KEPT)]
