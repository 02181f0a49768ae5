"""What changes a list's order after scoring: boosts, fatigue, diversity and exploration."""

from typing import NamedTuple

import numpy as np

from core.arrays import Array, Codes, Floats, Longs, Mask
from core.kernel import kernel
from core.largest import best_first, largest
from core.model.picking_solve import dot
from core.model.profile import unit
from core.ranking.eligibility import mask_of
from core.ranking.query import Query
from core.ranking.signals.base import Context

_FREE_IMPRESSIONS = 2
_FATIGUE = 0.5
"""Each further impression without a pick multiplies an item's score for that user by this."""
_TAGGED_PICKS = 0.3
"""The share of a newcomer's picks that their tags are taken to account for."""
_TAGS_FADE_AFTER = 10  # picks
_MAX_BOOST = 1e15
_MIN_POOL = 100
_EXPLORE_BY_TASTE, _EXPLORE_BY_CHANCE = 0.2, 0.1

_random = np.random.default_rng()


class Factors(NamedTuple):
    """What scores are multiplied by."""

    by_code: Floats

    @classmethod
    def of(cls, context: Context, query: Query) -> "Factors | None":
        profile, catalogue = query.profile, context.live.catalogue
        personal = query.strategy == "personalized"
        tired = personal and len(profile.ignored) and profile.ignored.max() > _FREE_IMPRESSIONS
        tagged = personal and len(profile.tags) > 0
        if not (query.boosts or tired or tagged):
            return None
        by_code = np.ones(len(catalogue), np.float32)
        for where, by in query.boosts:
            by_code[catalogue.matching(where)] *= by
            by_code.clip(1 / _MAX_BOOST, _MAX_BOOST, out=by_code)
        if tired:
            excess = profile.ignored.clip(_FREE_IMPRESSIONS, 50) - _FREE_IMPRESSIONS
            known = profile.items.view(np.uint32) < len(by_code)
            by_code[profile.items[known]] *= _FATIGUE ** excess[known]
        if tagged:
            fading = _TAGS_FADE_AFTER / (_TAGS_FADE_AFTER + np.count_nonzero(profile.affinity))
            by_code *= _odds_from_tags(context) ** fading
        return cls(by_code)

    def favoured(self, eligible: Mask) -> list[Mask]:
        """Where to look for more candidates: among items that would otherwise not be proposed."""
        least = self.by_code.min(where=eligible, initial=np.inf)
        most = self.by_code.max(where=eligible, initial=0)
        levels = {most, np.nextafter(least, np.inf), np.float32(1)}
        return [eligible & (self.by_code >= level) for level in levels if least < level <= most]

    def applied(self, items: Codes, scores: Array) -> Array:
        factors = self.by_code[items]
        return np.where(scores < 0, scores / np.maximum(factors, 1e-30), scores * factors)


def _odds_from_tags(context: Context) -> Floats:
    """How much likelier the tags make each item: a rare tag says more than a common one."""
    model, live, profile = context
    size, tokens = len(live.catalogue), profile.tags["token"]
    holders = model.content.holders(np.arange(size, dtype=np.int32), tokens)
    picks = live.trending.picks[:size] + 1
    usual_shares = np.bincount(holders.entries, picks[holders.owners()], len(tokens)) / picks.sum()
    lifts = _TAGGED_PICKS / (1 - _TAGGED_PICKS) / len(tokens) / usual_shares[holders.entries]
    return np.asarray(1 + np.bincount(holders.owners(), lifts, size), np.float32)


def diversified(context: Context, items: Codes, scores: Array, k: int, diversity: float) -> Longs:
    """Maximal marginal relevance: `k` places in `items`. Relevance falls evenly with rank."""
    pool = best_first(scores, max(_MIN_POOL, 2 * k))
    tastes = unit(context.model.picking.item_factors.take(items[pool]))
    return pool[_marginal_relevance(tastes, min(k, len(pool)), float(diversity))]


@kernel
def _marginal_relevance(tastes: Floats, k: int, diversity: float) -> Longs:
    chosen, likeness = np.zeros(k, np.int64), np.zeros(len(tastes))
    for slot in range(1, k):
        last, best = chosen[slot - 1], -np.inf
        likeness[last] = np.inf
        for place in range(len(tastes)):
            if likeness[place] < np.inf:
                likeness[place] = max(likeness[place], dot(tastes[place], tastes[last]))
                value = -(1 - diversity) * place / len(tastes) - diversity * likeness[place]
                if value > best:
                    chosen[slot], best = place, value
    return chosen


def explored_slots(k: int, share: float) -> Mask:
    """Evenly spread, and `share` of the `k` on average."""
    count = min(int(k * share + _random.random()), k)
    return mask_of(np.arange(1, count + 1, dtype=np.int32) * k // max(count, 1) - 1, k)


def worth_exploring(context: Context, eligible: Mask, count: int) -> Codes:
    """The items with the highest upper confidence bound (UCB1) on picks per impression."""
    trending, size = context.live.trending, len(eligible)
    picks = trending.picks[:size]
    exposure = np.maximum(trending.impressions[:size], picks)
    bound = (picks + 1) / (exposure + 2) + np.sqrt(2 * np.log(exposure.sum() + 2) / (exposure + 1))
    bound += _EXPLORE_BY_CHANCE * _random.random(size, np.float32)
    # Many items have never been shown. Of those that tie, the user gets the most fitting.
    pool = largest(bound, eligible, max(_MIN_POOL, count), None)
    fit = unit(context.model.picking.item_factors.take(pool)) @ context.profile.taste
    return pool[np.argsort(-bound[pool] - _EXPLORE_BY_TASTE * fit)[:count]]
