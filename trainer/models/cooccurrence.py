"""Finds, for each item, what users pick shortly before or after it.

The weight from i to j is  cᵢⱼ / ((nᵢ + s)^0.7 (nⱼ + s)^0.3),  where n is an item's picks, and c
sums over the histories that have both: 1 / √(how many picks apart), and less if j came first.
"""

from functools import partial, reduce
from itertools import pairwise
from operator import add

import numpy as np
from scipy.sparse import csr_array

from foldin.core.model.neighbours import Neighbours
from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.prefetch import LINE_BYTES, prefetch
from foldin.core.numeric.rows import Rows
from foldin.core.numeric.top_k import top_k
from foldin.trainer.data.partitioned import joined, joined_rows
from foldin.trainer.data.sweep import by_item, entries_of, sweep
from foldin.trainer.models.interactions import InteractionMatrix, Interactions

_MOST_KEPT, _LEAST_KEPT = 150, 10
_BUDGET = 20_000_000
"""Neighbours, shared out by popularity. It binds only where items number hundreds of thousands."""
_SPARE_OF_A_PART = 4  # what is weak in each of several parts may be strong in their sum
_WINDOW = 20
_LOOK_AHEAD = 2  # picks
_BACKWARDS = 0.3
_SHRINK, _DAMPING = 10, 0.3
_CLOSENESS = (np.arange(_WINDOW + 1).clip(1) ** -0.5).astype(np.float32)

_ByUser = tuple[Longs, Codes, Codes, Floats, Longs]
_Lists = tuple[Longs, Codes, Floats]
"""Offsets, neighbours and weights."""


def fit_cooccurrence(picks: InteractionMatrix) -> Neighbours:
    size, parts = len(picks.popularity), picks.parts
    counts = parts.map(lambda part: np.bincount(part.items, np.abs(part.affinity), size)).sum()
    scales = ((counts + _SHRINK) ** -np.array([[_DAMPING], [1 - _DAMPING]])).astype(np.float32)
    shares = picks.popularity / picks.popularity.sum()
    kept = np.minimum(_LEAST_KEPT + _BUDGET * shares, _MOST_KEPT).astype(np.int64)
    spare = 1 if parts.count == 1 else _SPARE_OF_A_PART
    found = parts.map(partial(_within_part, scales=scales, kept=kept * spare))
    runs = found.map(partial(_split, kept=kept, count=parts.count))
    offsets, items, weights = zip(*runs.exchange().map(_added_up).gather(), strict=True)
    rows = joined_rows(list(map(Rows, offsets, items, strict=True)))
    return Neighbours(rows.offsets, rows.entries, joined(weights))


def _within_part(picks: Interactions, scales: Floats, kept: Longs) -> _Lists:
    to_item, from_item = scales
    flipped = by_item(picks.items, len(to_item))
    by_user = picks.offsets, picks.users, picks.items, picks.affinity, picks.times
    # These lists can be most of a model, so they are written in place rather than joined.
    room = Rows.from_lengths(np.minimum(flipped.lengths * 2 * _WINDOW, kept), picks.items).offsets
    out = room, np.empty(room[-1], np.int32), np.empty(room[-1], np.float32)

    def solve(rows: slice) -> Longs:
        part, own = flipped.part(rows), (room[rows], *out[1:])
        return _neighbours(
            part.offsets, part.entries, by_user, from_item[rows], to_item, kept[rows], own
        )

    return _closed_up(out, np.concatenate(sweep(flipped.offsets, solve)))


def _split(lists: _Lists, kept: Longs, count: int) -> list[tuple[_Lists, Longs]]:
    offsets, items, weights = lists
    bounds = np.linspace(0, len(offsets) - 1, count + 1).astype(int)
    runs = [slice(start, end) for start, end in pairwise(bounds)]
    places = [(*entries_of(offsets, run), kept[run]) for run in runs]
    return [((own, items[entries], weights[entries]), most) for own, entries, most in places]


def _added_up(runs: list[tuple[_Lists, Longs]]) -> _Lists:
    """The strongest neighbours of some items, from what each part found for them."""
    found, kept = [lists for lists, _ in runs], runs[0][1]
    if len(found) == 1:
        return found[0]
    shape = len(found[0][0]) - 1, 2**31 - 1
    total = reduce(add, (csr_array(lists[::-1], shape) for lists in found))
    lists = total.indptr.astype(np.int64), total.indices.astype(np.int32), total.data
    return _closed_up(lists, _keep_strongest(lists, kept))


@kernel
def _neighbours(
    offsets: Longs,
    places: Codes,
    by_user: _ByUser,
    from_item: Floats,
    to_item: Floats,
    kept: Longs,
    out: _Lists,
) -> Longs:
    """Writes each item's neighbours to its room in `out`, and returns how many it has."""
    lengths, (starts, found, weights) = np.zeros(len(offsets) - 1, np.int64), out
    totals, met = np.zeros(len(to_item), np.float32), np.empty(len(to_item) + 1, np.int32)
    for row in range(len(lengths)):
        others = met[: _count(places[offsets[row] : offsets[row + 1]], by_user, totals, met)]
        for item in np.sort(top_k(totals[others] * to_item[others], None, kept[row], others)):
            place = starts[row] + lengths[row]
            found[place], weights[place] = item, from_item[row] * totals[item] * to_item[item]
            lengths[row] += 1
        totals[others] = 0
    return lengths


@kernel
def _count(places: Codes, by_user: _ByUser, totals: Floats, met: Codes) -> int:
    """Add up what surrounds one item's picks. Returns how many items it put in `met`."""
    offsets, users, items, affinity, times = by_user
    count = 0
    for n, place in enumerate(places):
        _prefetch_around(places[min(n + _LOOK_AHEAD, len(places) - 1)], by_user)
        first, end = offsets[users[place]], offsets[users[place] + 1]
        for other in range(max(first, place - _WINDOW), min(end, place + _WINDOW + 1)):
            if other != place and affinity[other] > 0:
                item, weight = items[other], _CLOSENESS[abs(other - place)] * affinity[other]
                met[count] = item
                count += totals[item] == 0
                totals[item] += weight * (_BACKWARDS if times[other] < times[place] else 1)
    return count


@kernel
def _prefetch_around(place: int, by_user: _ByUser) -> None:
    """An item's picks lie far apart, and waiting for them would take as long as the sums."""
    _, users, items, affinity, times = by_user
    prefetch(users.ctypes.data + place * users.itemsize)
    for other in range(place - _WINDOW, place + _WINDOW + 1, LINE_BYTES // times.itemsize):
        prefetch(items.ctypes.data + other * items.itemsize)
        prefetch(affinity.ctypes.data + other * affinity.itemsize)
        prefetch(times.ctypes.data + other * times.itemsize)


@kernel
def _keep_strongest(lists: _Lists, kept: Longs) -> Longs:
    """Moves them to the front of each list, and returns how many they are."""
    offsets, items, weights = lists
    lengths = np.zeros(len(offsets) - 1, np.int64)
    for row, start in enumerate(offsets[:-1]):
        for place in np.sort(top_k(weights[start : offsets[row + 1]], None, kept[row], None)):
            to = start + lengths[row]
            items[to], weights[to] = items[start + place], weights[start + place]
            lengths[row] += 1
    return lengths


@kernel
def _closed_up(lists: _Lists, lengths: Longs) -> _Lists:
    """The front of each list, with no gaps between them. It works in place."""
    starts, items, weights = lists
    offsets, end = np.zeros_like(starts), 0
    for row, length in enumerate(lengths):
        for place in range(starts[row], starts[row] + length):
            items[end], weights[end] = items[place], weights[place]
            end += 1
        offsets[row + 1] = end
    return offsets, items[:end], weights[:end]
