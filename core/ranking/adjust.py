"""What changes a list's order after scoring: diversity and exploration."""

import numpy as np

from core.arrays import Array, Codes, Floats, Longs, Mask
from core.kernel import kernel
from core.largest import best_first, largest
from core.model.picking_solve import dot
from core.model.profile import unit
from core.ranking.eligibility import mask_of
from core.ranking.signals.base import Context

_MIN_POOL = 100
_EXPLORE_BY_TASTE, _EXPLORE_BY_CHANCE = 0.2, 0.1

_random = np.random.default_rng()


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
