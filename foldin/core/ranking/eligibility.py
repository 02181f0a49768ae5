"""Which items may be in a list. No later step can bring in another."""

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.numeric.arrays import NO_CODES, Codes, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import first_eligible
from foldin.core.ranking.query import Query


class Without:
    """Within a `with`, the mask itself lacks these items: copying a million places would take
    longer than ranking. Nobody else may read the mask meanwhile."""

    __slots__ = ("_mask", "_taken")

    def __init__(self, mask: Mask, codes: Codes) -> None:
        self._mask, self._taken = mask, first_eligible(codes, mask, len(codes))

    def __enter__(self) -> Mask:
        mark(self._mask, self._taken, False)
        return self._mask

    def __exit__(self, *_: object) -> None:
        mark(self._mask, self._taken, True)


def eligible_items(catalogue: Catalogue, query: Query) -> Without:
    """For a `with`. Threads that share the catalogue hold its lock meanwhile."""
    eligible = catalogue.listable()
    if query.where is not None:
        eligible = eligible & catalogue.matching(query.where)
    if query.candidates is not None:
        eligible = eligible & mask_of(query.candidates, len(eligible))
    if query.seen == "only":
        eligible = eligible & mask_of(query.profile.seen, len(eligible))
    seen = query.profile.seen if query.seen == "exclude" else NO_CODES
    seeds = NO_CODES if query.seeds is None else query.seeds.items
    return Without(eligible, np.concatenate([seen, query.exclude, seeds]))


def mask_of(codes: Codes, size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mark(mask, codes, True)
    return mask


@kernel
def mark(mask: Mask, codes: Codes, value: bool) -> None:
    """Codes that the mask has no place for are passed over."""
    for code in codes:
        if 0 <= code < len(mask):
            mask[code] = value
