"""Top-k selection: unordered by quickselect, for long arrays, and ordered by insertion."""

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Doubles, Longs, Mask
from foldin.core.numeric.kernel import kernel


@kernel
def top_k(values: Array, eligible: Mask | None, count: int, codes: Codes | None) -> Codes:
    """The codes of the `count` largest values that are above 0 and eligible, in no order.

    Without `codes`, a value's code is its place. Of equal values, the first ones win. It gathers
    values in a buffer, and raises the threshold each time that the buffer fills.
    """
    found, kept = np.empty(3 * count, np.int32), np.empty(3 * count, values.dtype)
    size, floor = 0, values.dtype.type(0)
    for place in range(len(values) if count else 0):
        if values[place] > floor:
            code = place if codes is None else codes[place]
            if eligible is None or (code < len(eligible) and eligible[code]):
                found[size], kept[size] = code, values[place]
                size += 1
                if size == len(found):
                    size, floor = count, _keep_largest(found, kept, count)
    if size > count:
        _keep_largest(found[:size], kept[:size], count)
    return found[: min(size, count)]


@kernel
def _keep_largest(codes: Codes, values: Array, count: int) -> np.float32:
    """Move the `count` largest to the front, in their order, and return the least of them."""
    floor = _nth_largest(values.copy(), count - 1)
    ties, size = count, 0
    for value in values:
        ties -= value > floor
    for row in range(len(values)):
        tie = values[row] == floor and ties > 0
        keep = (values[row] > floor) | tie
        codes[size], values[size] = codes[row], values[row]
        size, ties = size + keep, ties - tie
    return floor


@kernel
def _nth_largest(values: Array, n: int) -> np.float32:
    """The value of rank `n`, from 0, by a branch-free quickselect. It overwrites `values`.

    It is several times as fast as `np.partition`.
    """
    spare = np.empty_like(values)
    while True:
        pivot, above, below = values[len(values) // 2], 0, 0
        for value in values:
            values[above], spare[below] = value, value
            above, below = above + (value > pivot), below + (value < pivot)
        if n < above:
            values = values[:above]
        elif n < len(values) - below:
            return pivot  # type: ignore[no-any-return]
        else:
            n, values, spare = n - (len(values) - below), spare[:below], values


@kernel
def best_first(scores: Doubles, count: int) -> Longs:
    """The places of the `count` highest scores, highest first. Ties keep their order."""
    return ranked(np.arange(len(scores)), scores, count)


@kernel
def ranked(ids: Array, scores: Array, count: int) -> Array:
    """The `count` distinct ids with the highest scores, in the order of `insert_ranked`."""
    count, size = min(count, len(ids)), 0
    best_ids, best_scores = np.empty(count, ids.dtype), np.empty(count, scores.dtype)
    for place in range(len(ids) if count else 0):
        if size < count or scores[place] >= best_scores[count - 1]:
            size = insert_ranked(best_ids, best_scores, size, ids[place], scores[place])
    return best_ids[:size]


@kernel
def insert_ranked(
    ids: Array, scores: Array, size: int, new_id: int, score: float | np.float32
) -> int:
    """Insert an id into a ranking that fills the first `size` places, and return the new size.

    The order is by falling score, then by rising id. A full ranking drops its last id, and an id
    that it already has is not added again.
    """
    slot = size
    while slot and (scores[slot - 1], new_id) < (score, ids[slot - 1]):
        slot -= 1
    if slot == len(ids) or (slot and ids[slot - 1] == new_id):
        return size
    size = min(size + 1, len(ids))
    for later in range(size - 1, slot, -1):
        ids[later], scores[later] = ids[later - 1], scores[later - 1]
    ids[slot], scores[slot] = new_id, score
    return size
