"""Which items may be in a list. No later step can bring in another."""

import numpy as np

from core.arrays import Codes, Mask
from core.live.catalogue import Catalogue
from core.ranking.query import Query


def eligible_items(catalogue: Catalogue, query: Query) -> Mask:
    eligible = catalogue.listable().copy()
    if query.where is not None:
        eligible &= catalogue.matching(query.where)
    if query.candidates is not None:
        eligible &= mask_of(query.candidates, len(eligible))
    seen = query.profile.items[query.profile.seen]
    if query.seen == "only":
        eligible &= mask_of(seen, len(eligible))
    elif query.seen == "exclude":
        eligible[_within(seen, len(eligible))] = False
    if len(query.exclude):
        eligible[_within(query.exclude, len(eligible))] = False
    if query.seeds is not None:
        eligible[_within(query.seeds.items, len(eligible))] = False
    return eligible


def _within(codes: Codes, size: int) -> Codes:
    return codes[codes.view(np.uint32) < size]  # unsigned, the unknown code −1 is too large


def mask_of(codes: Codes, size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[_within(codes, size)] = True
    return mask
