"""Which items may be in a list. No later step can bring in another."""

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.numeric.arrays import NO_CODES, Codes, Mask
from foldin.core.numeric.sets import first_eligible, mark, mask_of
from foldin.core.ranking.query import Query


class Excluding:
    """A context manager that clears some items in a mask, and sets them again on exit.

    It changes the mask in place, because copying a million places takes longer than ranking. No
    other thread may read the mask meanwhile.
    """

    __slots__ = ("_mask", "_taken")

    def __init__(self, mask: Mask, codes: Codes) -> None:
        self._mask, self._taken = mask, first_eligible(codes, mask, len(codes))

    def __enter__(self) -> Mask:
        mark(self._mask, self._taken, False)
        return self._mask

    def __exit__(self, *_: object) -> None:
        mark(self._mask, self._taken, True)


def eligible_items(catalogue: Catalogue, query: Query) -> Excluding:
    """The mask of the items that a query may return, for a `with` under `Live.lock`."""
    eligible = catalogue.listable()
    if query.where is not None:
        eligible = eligible & catalogue.matching(query.where)
    if query.candidates is not None:
        eligible = eligible & mask_of(query.candidates, len(eligible))
    if query.seen == "only":
        eligible = eligible & mask_of(query.profile.seen, len(eligible))
    seen = query.profile.seen if query.seen == "exclude" else NO_CODES
    seeds = NO_CODES if query.seeds is None else query.seeds.items
    return Excluding(eligible, np.concatenate([seen, query.exclude, seeds]))
