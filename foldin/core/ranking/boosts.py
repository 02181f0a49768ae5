"""What scores are multiplied by: boosts, fatigue, and a newcomer's tags."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from foldin.core.model.profile import Profile
from foldin.core.numeric.arrays import Array, Codes, Mask
from foldin.core.ranking.eligibility import mask_of
from foldin.core.ranking.query import Query
from foldin.core.ranking.signals.base import Context

_FREE_IMPRESSIONS = 2
_FATIGUE = 0.5
"""Each further impression without a pick multiplies an item's score for that user by this."""
_TAGGED_PICKS = 0.3
"""The share of a newcomer's picks that their tags are taken to account for."""
_TAGS_FADE_AFTER = 10  # picks


class Factor(NamedTuple):
    at: Callable[[Codes], Array]
    """Its value for each of some sorted items."""
    lifted: tuple[Mask, ...] = ()
    """Where it is above 1, with the highest first."""
    sunk: tuple[Mask, ...] = ()


def factors_of(context: Context, query: Query) -> list[Factor]:
    profile, catalogue = query.profile, context.live.catalogue
    strongest_first = sorted(query.boosts, key=lambda boost: -boost.by)
    factors = [_boost(catalogue.matching(where), by) for where, by in strongest_first]
    if query.strategy == "personalized":
        if len(profile.ignored) and profile.ignored.max() > _FREE_IMPRESSIONS:
            factors.append(_fatigue(profile, len(catalogue)))
        if len(profile.tags):
            factors.append(_odds_from_tags(context, profile))
    return factors


def favoured(factors: list[Factor], eligible: Mask) -> list[Mask]:
    """Where to look for more candidates: among items that would otherwise not be proposed."""
    lifted = [mask for factor in factors for mask in factor.lifted]
    sunk = [mask for factor in factors for mask in factor.sunk]
    places = [reduce(_narrowed, lifted, eligible)] if lifted else []
    if len(lifted) > 1:
        places.append(eligible & lifted[0])
    if sunk:
        eligible = eligible & ~reduce(np.logical_or, sunk)
        places.append(eligible)
    if len(lifted) > 1 or (lifted and sunk):
        places.append(eligible & reduce(np.logical_or, lifted))
    return places


def _narrowed(place: Mask, lifted: Mask) -> Mask:
    """Factors multiply, so the items that several of them lift gain the most."""
    both = place & lifted
    return both if both.any() else place


def multiplied(factors: list[Factor], items: Codes, scores: Array) -> Array:
    product: Array = np.prod([factor.at(items) for factor in factors], axis=0).clip(1e-30, 1e15)
    return np.where(scores < 0, scores / product, scores * product)


def _boost(where: Mask, by: float) -> Factor:
    def at(items: Codes) -> Array:
        return np.where(where[items], float(by), 1)

    return Factor(at, lifted=(where,)) if by > 1 else Factor(at, sunk=(where,))


def _fatigue(profile: Profile, size: int) -> Factor:
    is_tired = profile.ignored > _FREE_IMPRESSIONS
    tired, excess = profile.items[is_tired], profile.ignored[is_tired] - _FREE_IMPRESSIONS

    def at(items: Codes) -> Array:
        _, places, rows = np.intersect1d(items, tired, return_indices=True)
        factors = np.ones(len(items))
        factors[places] = _FATIGUE ** excess[rows].clip(max=48)
        return factors

    return Factor(at, sunk=(mask_of(tired, size),))


def _odds_from_tags(context: Context, profile: Profile) -> Factor:
    """How much likelier the tags make each item: a rare tag says more than a common one."""
    content, size = context.model.content, len(context.live.catalogue)
    tokens, picks = profile.tags["token"], context.live.trending.popularity[:size]
    holders, places = content.all_holders(tokens)
    holders, places = holders[holders < size], places[holders < size]
    usual_shares = np.bincount(places, picks[holders] + 1, len(tokens)) / (picks.sum() + size)
    lifts = np.zeros(len(tokens))
    np.divide(_TAGGED_PICKS / (1 - _TAGGED_PICKS), usual_shares, lifts, where=usual_shares > 0)
    lifts /= len(tokens)
    fading = _TAGS_FADE_AFTER / (_TAGS_FADE_AFTER + np.count_nonzero(profile.affinity))

    def at(items: Codes) -> Array:
        held = content.holders(items, tokens)
        odds = 1 + np.bincount(held.owners(), lifts[held.entries], len(items))
        return np.asarray(odds**fading)

    rarest = mask_of(holders[places == lifts.argmax()], size)
    return Factor(at, lifted=(rarest, mask_of(holders, size)))
