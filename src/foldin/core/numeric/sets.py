"""Sets of codes, as arrays of codes or as masks by code. A code outside a mask is not in it."""

from collections.abc import Sequence

import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Mask
from foldin.core.numeric.kernel import kernel


def mask_of(codes: Codes, size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mark(mask, codes, True)
    return mask


@kernel
def mark(mask: Mask, codes: Codes, value: bool) -> None:
    """Set the mask to `value` at these codes."""
    for code in codes:
        if 0 <= code < len(mask):
            mask[code] = value


@kernel
def contains_any(mask: Mask, codes: Codes) -> bool:
    found = False
    for code in codes:
        found |= 0 <= code < len(mask) and mask[code]
    return found


@kernel
def first_eligible(ordered: Codes, eligible: Mask, count: int) -> Codes:
    """The first `count` codes that are in the mask, in their order."""
    found, size = np.empty(count, np.int32), 0
    for code in ordered:
        if size < count and 0 <= code < len(eligible) and eligible[code]:
            found[size] = code
            size += 1
    return found[:size]


def union(sets: Sequence[Codes]) -> Codes:
    """The distinct codes of all the sets, sorted. `np.unique` takes several times as long."""
    codes = np.concatenate([NO_CODES, *sets])
    codes.sort()
    return codes[: _drop_repeats(codes)].copy()


@kernel
def _drop_repeats(codes: Codes) -> int:
    """Move the distinct codes of a sorted array to its front, and return how many they are."""
    kept, last = 0, -1
    for code in codes:
        codes[kept] = code
        kept, last = kept + (code != last), code
    return kept
