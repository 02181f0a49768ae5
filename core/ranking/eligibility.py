"""Which items may be in a list. No later step can bring in another."""

import numpy as np

from core.arrays import Codes, Mask
from core.kernel import kernel
from core.live.catalogue import Catalogue
from core.ranking.query import Query


def eligible_items(catalogue: Catalogue, query: Query) -> Mask:
    eligible = catalogue.listable().copy()
    if query.where is not None:
        eligible &= catalogue.matching(query.where)
    if query.candidates is not None:
        eligible &= mask_of(query.candidates, len(eligible))
    if query.seen == "only":
        eligible &= mask_of(query.profile.seen, len(eligible))
    elif query.seen == "exclude":
        mark(eligible, query.profile.seen, False)
    if len(query.exclude):
        mark(eligible, query.exclude, False)
    if query.seeds is not None:
        mark(eligible, query.seeds.items, False)
    return eligible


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
