"""Picking the best few of many."""

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Doubles, Longs, Mask
from foldin.core.numeric.kernel import kernel


@kernel
def top_k(values: Array, eligible: Mask | None, count: int, codes: Codes | None) -> Codes:
    """The codes of the `count` eligible values that are largest, and above 0, in no order.

    Without `codes`, a value's code is its place. Of equal values, the first ones win.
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
    """Quickselect with no branch in its inner loop, several times as fast as `np.partition`."""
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
    """The places of the `count` highest scores, in order. Of equal ones, the first leads."""
    order, size = np.empty(min(count, len(scores)) + 1, np.int64), 0
    for place, score in enumerate(scores):
        slot = size
        while slot and scores[order[slot - 1]] < score:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot], size = place, min(size + 1, len(order) - 1)
    return order[:size]


@kernel
def first_eligible(ordered: Codes, eligible: Mask, count: int) -> Codes:
    found, size = np.empty(count, np.int32), 0
    for code in ordered:
        if size < count and 0 <= code < len(eligible) and eligible[code]:
            found[size] = code
            size += 1
    return found[:size]
