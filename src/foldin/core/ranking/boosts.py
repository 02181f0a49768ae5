"""Multipliers of an item's score: boost rules, impression fatigue, and sign-up tags."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from foldin.core.model.profile import Profile
from foldin.core.numeric.arrays import Array, Codes, Mask
from foldin.core.numeric.sets import mask_of
from foldin.core.ranking.query import Query
from foldin.core.ranking.signals.base import Context

_FREE_IMPRESSIONS = 2
_FATIGUE = 0.5
"""Each further impression without an interaction multiplies the item's score by this."""
_TAGGED_SHARE = 0.3
"""The share of a new user's interactions that their tags are taken to account for."""
_TAGS_FADE_AFTER = 10  # items in the history


class Multiplier(NamedTuple):
    """A factor on items' scores, with masks of where it is above 1 and below 1."""

    at: Callable[[Codes], Array]
    """Its value for each of some sorted items."""
    raised: tuple[Mask, ...] = ()
    """Where it is above 1, with the highest first."""
    lowered: tuple[Mask, ...] = ()


def multipliers_of(context: Context, query: Query) -> list[Multiplier]:
    """The multipliers that apply to a query."""
    profile, catalogue = query.profile, context.live.catalogue
    strongest_first = sorted(query.boosts, key=lambda boost: -boost.by)
    multipliers = [_boost(catalogue.matching(where), by) for where, by in strongest_first]
    if query.strategy == "personalized":
        if len(profile.ignored) and profile.ignored.max() > _FREE_IMPRESSIONS:
            multipliers.append(_fatigue(profile, len(catalogue)))
        if len(profile.tags):
            multipliers.append(_odds_from_tags(context, profile))
    return multipliers


def retrieval_masks(multipliers: list[Multiplier], eligible: Mask) -> list[Mask]:
    """Subsets of the eligible items to retrieve more candidates from.

    A multiplier can only reorder candidates, so the items that it favours must be among them.
    """
    raised = [mask for multiplier in multipliers for mask in multiplier.raised]
    lowered = [mask for multiplier in multipliers for mask in multiplier.lowered]
    masks = [reduce(_intersection_if_any, raised, eligible)] if raised else []
    if len(raised) > 1:
        masks.append(eligible & raised[0])
    if lowered:
        eligible = eligible & ~reduce(np.logical_or, lowered)
        masks.append(eligible)
    if len(raised) > 1 or (raised and lowered):
        masks.append(eligible & reduce(np.logical_or, raised))
    return masks


def _intersection_if_any(mask: Mask, raised: Mask) -> Mask:
    """The items in both masks, or the first mask if there are none."""
    both = mask & raised
    return both if both.any() else mask


def multiplied(multipliers: list[Multiplier], items: Codes, scores: Array) -> Array:
    """Apply the multipliers. A negative score is divided, so that a boost still raises it."""
    product: Array = np.prod([multiplier.at(items) for multiplier in multipliers], axis=0).clip(
        1e-30, 1e15
    )
    return np.where(scores < 0, scores / product, scores * product)


def _boost(where: Mask, by: float) -> Multiplier:
    def at(items: Codes) -> Array:
        return np.where(where[items], float(by), 1)

    return Multiplier(at, raised=(where,)) if by > 1 else Multiplier(at, lowered=(where,))


def _fatigue(profile: Profile, size: int) -> Multiplier:
    is_fatigued = profile.ignored > _FREE_IMPRESSIONS
    fatigued, excess = profile.items[is_fatigued], profile.ignored[is_fatigued] - _FREE_IMPRESSIONS

    def at(items: Codes) -> Array:
        _, places, rows = np.intersect1d(items, fatigued, return_indices=True)
        multipliers = np.ones(len(items))
        multipliers[places] = _FATIGUE ** excess[rows].clip(max=48)
        return multipliers

    return Multiplier(at, lowered=(mask_of(fatigued, size),))


def _odds_from_tags(context: Context, profile: Profile) -> Multiplier:
    """How much likelier the tags make each item. A rare tag says more than a common one."""
    content, size = context.model.content, len(context.live.catalogue)
    tokens, popularity = profile.tags["token"], context.live.trending.popularity[:size]
    tagged, places = content.items_with(tokens)
    tagged, places = tagged[tagged < size], places[tagged < size]
    usual_shares = np.bincount(places, popularity[tagged] + 1, len(tokens)) / (
        popularity.sum() + size
    )
    lifts = np.zeros(len(tokens))
    np.divide(_TAGGED_SHARE / (1 - _TAGGED_SHARE), usual_shares, lifts, where=usual_shares > 0)
    lifts /= len(tokens)
    fading = _TAGS_FADE_AFTER / (_TAGS_FADE_AFTER + np.count_nonzero(profile.affinity))

    def at(items: Codes) -> Array:
        matches = content.matching_tokens(items, tokens)
        odds = 1 + np.bincount(matches.owners(), lifts[matches.entries], len(items))
        return np.asarray(odds**fading)

    rarest = mask_of(tagged[places == lifts.argmax()], size)
    return Multiplier(at, raised=(rarest, mask_of(tagged, size)))
