"""Fits co-occurrence: for each item, what users turn to shortly before or after it.

    weight(i → j) = cᵢⱼ / ((nᵢ + s)^0.7 (nⱼ + s)^0.3)

n is an item's total affinity. c sums over the histories that have both items: j's affinity / √(how
many items apart they are), and less if j came first.
"""

from functools import partial, reduce
from itertools import pairwise
from operator import add

import numpy as np
from scipy.sparse import csr_array

from foldin.core.model.cooccurrence import Cooccurrence
from foldin.core.numeric.arrays import Codes, Floats, Longs, joined
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.prefetch import prefetch_rows
from foldin.core.numeric.rows import Rows, group_by, joined_rows
from foldin.core.numeric.top_k import top_k
from foldin.trainer.data.sweep import entries_of, sweep
from foldin.trainer.models.interactions import InteractionMatrix, Interactions
from foldin.trainer.models.training import Training

_MOST_KEPT, _LEAST_KEPT = 150, 10
_BUDGET = 20_000_000
"""Neighbours, shared out by popularity. It binds only where items number hundreds of thousands."""
_OVERSAMPLING = 4  # what is weak in each of several partitions may be strong in their sum
_WINDOW = 20
_LOOK_AHEAD = 2  # entries
_BACKWARDS = 0.3
_SHRINK, _DAMPING = 10, 0.3
_CLOSENESS = (np.arange(_WINDOW + 1).clip(1) ** -0.5).astype(np.float32)

_ByUser = tuple[Longs, Codes, Codes, Floats, Longs]
_Lists = tuple[Longs, Codes, Floats]
"""Offsets, neighbours and weights."""


def fit(training: Training) -> Cooccurrence | None:
    interactions = training.interactions
    return fit_cooccurrence(interactions) if interactions.popularity.any() else None


def fit_cooccurrence(interactions: InteractionMatrix) -> Cooccurrence:
    """Find the neighbours within each partition, add them up, and keep the strongest."""
    size, partitions = len(interactions.popularity), interactions.partitions
    counts = partitions.map(lambda part: np.bincount(part.items, np.abs(part.affinity), size)).sum()
    scales = ((counts + _SHRINK) ** -np.array([[_DAMPING], [1 - _DAMPING]])).astype(np.float32)
    fractions = interactions.popularity / interactions.popularity.sum()
    kept = np.minimum(_LEAST_KEPT + _BUDGET * fractions, _MOST_KEPT).astype(np.int64)
    spare = 1 if partitions.count == 1 else _OVERSAMPLING
    found = partitions.map(partial(_within_partition, scales=scales, kept=kept * spare))
    runs = found.map(partial(_split, kept=kept, count=partitions.count))
    offsets, items, weights = zip(*runs.shuffle().map(_merged).collect(), strict=True)
    rows = joined_rows(list(map(Rows, offsets, items, strict=True)))
    return Cooccurrence(rows.offsets, rows.entries, joined(weights))


def _within_partition(interactions: Interactions, scales: Floats, kept: Longs) -> _Lists:
    to_item, from_item = scales
    by_item = group_by(interactions.items, len(to_item))
    by_user = (
        interactions.offsets,
        interactions.users,
        interactions.items,
        interactions.affinity,
        interactions.times,
    )
    # These lists can be most of a model, so they are written in place rather than joined.
    starts = Rows.from_lengths(
        np.minimum(by_item.lengths * 2 * _WINDOW, kept), interactions.items
    ).offsets
    out = starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)

    def solve(rows: slice) -> Longs:
        part, own = by_item.part(rows), (starts[rows], *out[1:])
        return _neighbours(
            part.offsets, part.entries, by_user, from_item[rows], to_item, kept[rows], own
        )

    return _compacted(out, np.concatenate(sweep(by_item.offsets, solve)))


def _split(lists: _Lists, kept: Longs, count: int) -> list[tuple[_Lists, Longs]]:
    """Cut the lists into `count` ranges of items, each for the partition that merges it."""
    offsets, items, weights = lists
    bounds = np.linspace(0, len(offsets) - 1, count + 1).astype(int)
    runs = [slice(start, end) for start, end in pairwise(bounds)]
    places = [(*entries_of(offsets, run), kept[run]) for run in runs]
    return [((own, items[entries], weights[entries]), most) for own, entries, most in places]


def _merged(runs: list[tuple[_Lists, Longs]]) -> _Lists:
    """The strongest neighbours of some items, from what each partition found for them."""
    found, kept = [lists for lists, _ in runs], runs[0][1]
    if len(found) == 1:
        return found[0]
    shape = len(found[0][0]) - 1, 2**31 - 1
    total = reduce(add, (csr_array(lists[::-1], shape) for lists in found))
    lists = total.indptr.astype(np.int64), total.indices.astype(np.int32), total.data
    return _compacted(lists, _keep_strongest(lists, kept))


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
    """Write each item's neighbours at its start in `out`, and return how many each has."""
    lengths, (starts, found, weights) = np.zeros(len(offsets) - 1, np.int64), out
    totals, found_items = np.zeros(len(to_item), np.float32), np.empty(len(to_item) + 1, np.int32)
    for row in range(len(lengths)):
        others = found_items[
            : _count(places[offsets[row] : offsets[row + 1]], by_user, totals, found_items)
        ]
        for item in np.sort(top_k(totals[others] * to_item[others], None, kept[row], others)):
            place = starts[row] + lengths[row]
            found[place], weights[place] = item, from_item[row] * totals[item] * to_item[item]
            lengths[row] += 1
        totals[others] = 0
    return lengths


@kernel
def _count(places: Codes, by_user: _ByUser, totals: Floats, found_items: Codes) -> int:
    """Add one item's cᵢⱼ to `totals`. Lists each j in `found_items`, and returns their number."""
    offsets, users, items, affinity, times = by_user
    count = 0
    for n, place in enumerate(places):
        _prefetch_around(places[min(n + _LOOK_AHEAD, len(places) - 1)], by_user)
        first, end = offsets[users[place]], offsets[users[place] + 1]
        for other in range(max(first, place - _WINDOW), min(end, place + _WINDOW + 1)):
            if other != place and affinity[other] > 0:
                item, weight = items[other], _CLOSENESS[abs(other - place)] * affinity[other]
                found_items[count] = item
                count += totals[item] == 0
                totals[item] += weight * (_BACKWARDS if times[other] < times[place] else 1)
    return count


@kernel
def _prefetch_around(place: int, by_user: _ByUser) -> None:
    """Prefetch an entry's window. An item's entries lie far apart in memory."""
    _, users, items, affinity, times = by_user
    prefetch_rows(users, place, place)
    prefetch_rows(items, place - _WINDOW, place + _WINDOW)
    prefetch_rows(affinity, place - _WINDOW, place + _WINDOW)
    prefetch_rows(times, place - _WINDOW, place + _WINDOW)


@kernel
def _keep_strongest(lists: _Lists, kept: Longs) -> Longs:
    """Move the strongest neighbours to the front of each list, and return how many they are."""
    offsets, items, weights = lists
    lengths = np.zeros(len(offsets) - 1, np.int64)
    for row, start in enumerate(offsets[:-1]):
        for place in np.sort(top_k(weights[start : offsets[row + 1]], None, kept[row], None)):
            to = start + lengths[row]
            items[to], weights[to] = items[start + place], weights[start + place]
            lengths[row] += 1
    return lengths


@kernel
def _compacted(lists: _Lists, lengths: Longs) -> _Lists:
    """Keep the first `lengths` of each list, and close the gaps in place."""
    starts, items, weights = lists
    offsets, end = np.zeros_like(starts), 0
    for row, length in enumerate(lengths):
        for place in range(starts[row], starts[row] + length):
            items[end], weights[end] = items[place], weights[place]
            end += 1
        offsets[row + 1] = end
    return offsets, items[:end], weights[:end]
