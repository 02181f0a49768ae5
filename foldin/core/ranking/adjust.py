"""What changes a list's order after scoring: diversity and exploration."""

import numpy as np

from foldin.core.model.implicit_als_solve import dot
from foldin.core.model.profile import unit
from foldin.core.numeric.arrays import Array, Codes, Floats, Longs, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import best_first, top_k
from foldin.core.ranking.eligibility import mask_of
from foldin.core.ranking.signals.base import Context

_MIN_POOL = 100
_EXPLORE_BY_TASTE, _EXPLORE_BY_CHANCE = 0.2, 0.1

_random = np.random.default_rng()


def diversified(context: Context, items: Codes, scores: Array, k: int, diversity: float) -> Longs:
    """Maximal marginal relevance: `k` places in `items`. Relevance falls evenly with rank."""
    pool = best_first(scores, max(_MIN_POOL, 2 * k))
    tastes = unit(context.model.als.item_factors.take(items[pool]))
    return pool[_marginal_relevance(tastes, min(k, len(pool)), float(diversity))]


@kernel
def _marginal_relevance(tastes: Floats, k: int, diversity: float) -> Longs:
    """Likeness only grows, so an item is compared with the chosen only while it could win."""
    chosen, compared = np.zeros(k, np.int64), np.zeros(len(tastes), np.int64)
    relevance = (diversity - 1) * np.arange(len(tastes)) / len(tastes)
    values, likeness = relevance.copy(), np.zeros(len(tastes))
    for slot in range(1, k):
        values[chosen[slot - 1]] = best = -np.inf
        for place in range(len(tastes)):
            if relevance[place] <= best:
                break
            while values[place] > best and compared[place] < slot:
                other = chosen[compared[place]]
                likeness[place] = max(likeness[place], dot(tastes[place], tastes[other]))
                values[place] = relevance[place] - diversity * likeness[place]
                compared[place] += 1
            if values[place] > best:
                chosen[slot], best = place, values[place]
    return chosen


def explored_slots(k: int, share: float) -> Mask:
    """Evenly spread, and `share` of the `k` on average."""
    count = min(int(k * share + _random.random()), k)
    return mask_of(np.arange(1, count + 1, dtype=np.int32) * k // max(count, 1) - 1, k)


def worth_exploring(context: Context, eligible: Mask, count: int) -> Codes:
    """The items with the highest upper confidence bound (UCB1) on picks per impression."""
    trending, size = context.live.trending, len(eligible)
    chances = _random.bit_generator.random_raw(size // 4 + 1).view(np.uint16)  # four from a draw
    bound = _upper_bounds(trending.popularity[:size], trending.impressions[:size], chances)
    # Many items have never been shown. Of those that tie, the user gets the most fitting.
    pool = top_k(bound, eligible, max(_MIN_POOL, count), None)
    fit = unit(context.model.als.item_factors.take(pool)) @ context.profile.taste
    return pool[np.argsort(-bound[pool] - _EXPLORE_BY_TASTE * fit)[:count]]


@kernel
def _upper_bounds(picks: Floats, impressions: Floats, chances: Array) -> Floats:
    total = 0.0
    for item in range(len(picks)):
        total += max(impressions[item], picks[item])
    doubt, step = np.float32(2 * np.log(total + 2)), np.float32(_EXPLORE_BY_CHANCE / 2**16)
    bounds, one = np.empty_like(picks), np.float32(1)
    for item in range(len(picks)):
        tries = max(impressions[item], picks[item]) + one
        rate = (picks[item] + one) / (tries + one)
        bounds[item] = rate + np.sqrt(doubt / tries) + step * chances[item]
    return bounds
