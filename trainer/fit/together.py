"""Finds, for each item, what users pick shortly before or after it.

The weight from i to j is  cᵢⱼ / ((nᵢ + s)^0.7 (nⱼ + s)^0.3),  where n is an item's picks, and c
sums over the histories that have both: 1 / √(how many picks apart), and less if j came first.
"""

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.kernel import kernel
from core.largest import largest
from core.model.neighbours import Neighbours
from core.model.rows import Rows
from trainer.fit.picks import Picks
from trainer.fit.sweep import sweep

_KEPT = 150
_WINDOW = 20
_BACKWARDS = 0.3
_SHRINK, _DAMPING = 10, 0.3
_CLOSENESS = (np.arange(_WINDOW + 1).clip(1) ** -0.5).astype(np.float32)

_ByUser = tuple[Longs, Codes, Codes, Floats, Longs]


def fit_together(picks: Picks) -> Neighbours:
    counts = np.bincount(picks.items, np.abs(picks.affinity), picks.item_count) + _SHRINK
    to_item, from_item = (counts ** -np.array([[_DAMPING], [1 - _DAMPING]])).astype(np.float32)
    by_user = picks.offsets, picks.users, picks.items, picks.affinity, picks.times

    def solve(rows: slice) -> tuple[Longs, Codes, Floats]:
        part = picks.by_item.part(rows)
        return _neighbours(part.offsets, part.entries, by_user, from_item[rows], to_item)

    parts = zip(*sweep(picks.by_item.offsets, solve), strict=True)
    lengths, items, weights = map(np.concatenate, parts)
    return Neighbours(Rows.from_lengths(lengths, items).offsets, items, weights)


@kernel
def _neighbours(
    offsets: Longs, places: Codes, by_user: _ByUser, from_item: Floats, to_item: Floats
) -> tuple[Longs, Codes, Floats]:
    lengths, size = np.zeros(len(offsets) - 1, np.int64), 0
    room = np.minimum(np.diff(offsets) * 2 * _WINDOW, _KEPT).sum()
    found, weights = np.empty(room, np.int32), np.empty(room, np.float32)
    totals, met = np.zeros(len(to_item), np.float32), np.empty(len(to_item) + 1, np.int32)
    for row in range(len(lengths)):
        others = met[: _count(places[offsets[row] : offsets[row + 1]], by_user, totals, met)]
        for item in np.sort(largest(totals[others] * to_item[others], None, _KEPT, others)):
            found[size], weights[size] = item, from_item[row] * totals[item] * to_item[item]
            size += 1
            lengths[row] += 1
        totals[others] = 0
    return lengths, found[:size].copy(), weights[:size].copy()


@kernel
def _count(places: Codes, by_user: _ByUser, totals: Floats, met: Codes) -> int:
    """Add up what surrounds one item's picks. Returns how many items it put in `met`."""
    offsets, users, items, affinity, times = by_user
    count = 0
    for place in places:
        first, end = offsets[users[place]], offsets[users[place] + 1]
        for other in range(max(first, place - _WINDOW), min(end, place + _WINDOW + 1)):
            if other != place and affinity[other] > 0:
                item, weight = items[other], _CLOSENESS[abs(other - place)] * affinity[other]
                met[count] = item
                count += totals[item] == 0
                totals[item] += weight * (_BACKWARDS if times[other] < times[place] else 1)
    return count
