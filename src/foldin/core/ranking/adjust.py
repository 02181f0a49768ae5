"""What changes a list's order after scoring: diversity and exploration."""

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Floats, Longs, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import dot, unit
from foldin.core.numeric.sets import mask_of
from foldin.core.numeric.top_k import best_first, top_k
from foldin.core.ranking.signals.base import Context

_MIN_POOL = 100
_EXPLORE_BY_TASTE, _EXPLORE_BY_CHANCE = 0.2, 0.1

_random = np.random.default_rng()


def diversified(context: Context, items: Codes, scores: Array, k: int, diversity: float) -> Longs:
    """Choose `k` places in `items` by maximal marginal relevance (Carbonell and Goldstein, 1998).

    Relevance falls evenly with rank, and similarity is the cosine of the ALS factors.
    """
    pool = best_first(scores, max(_MIN_POOL, 2 * k))
    tastes = unit(context.model.als.item_factors.take(items[pool]))
    return pool[_marginal_relevance(tastes, min(k, len(pool)), float(diversity))]


@kernel
def _marginal_relevance(tastes: Floats, k: int, diversity: float) -> Longs:
    """Greedy selection, evaluated lazily: an item's value only falls, so it is brought up to date
    only while it could still win.
    """
    chosen, compared = np.zeros(k, np.int64), np.zeros(len(tastes), np.int64)
    relevance = (diversity - 1) * np.arange(len(tastes)) / len(tastes)
    values, similarity = relevance.copy(), np.zeros(len(tastes))
    for slot in range(1, k):
        values[chosen[slot - 1]] = best = -np.inf
        for place in range(len(tastes)):
            if relevance[place] <= best:
                break
            while values[place] > best and compared[place] < slot:
                other = chosen[compared[place]]
                similarity[place] = max(similarity[place], dot(tastes[place], tastes[other]))
                values[place] = relevance[place] - diversity * similarity[place]
                compared[place] += 1
            if values[place] > best:
                chosen[slot], best = place, values[place]
    return chosen


def explored_slots(k: int, share: float) -> Mask:
    """Mark the slots for exploration: evenly spread, and `share` of the `k` on average."""
    count = min(int(k * share + _random.random()), k)
    return mask_of(np.arange(1, count + 1, dtype=np.int32) * k // max(count, 1) - 1, k)


def items_to_explore(context: Context, eligible: Mask, count: int) -> Codes:
    """The items with the highest UCB1 bound on positive interactions per impression."""
    trending, size = context.live.trending, len(eligible)
    noise = _random.bit_generator.random_raw(size // 4 + 1).view(np.uint16)  # four from a draw
    bound = _upper_bounds(trending.popularity[:size], trending.impressions[:size], noise)
    # Many items have never been shown. Of those that tie, the user gets the most fitting.
    pool = top_k(bound, eligible, max(_MIN_POOL, count), None)
    fit = unit(context.model.als.item_factors.take(pool)) @ context.profile.taste
    return pool[np.argsort(-bound[pool] - _EXPLORE_BY_TASTE * fit)[:count]]


@kernel
def _upper_bounds(popularity: Floats, impressions: Floats, noise: Array) -> Floats:
    """rate + √(2 ln N / n) for an item with n of the N impressions, plus noise to break ties."""
    total = 0.0
    for item in range(len(popularity)):
        total += max(impressions[item], popularity[item])
    log_term, step = np.float32(2 * np.log(total + 2)), np.float32(_EXPLORE_BY_CHANCE / 2**16)
    bounds, one = np.empty_like(popularity), np.float32(1)
    for item in range(len(popularity)):
        tries = max(impressions[item], popularity[item]) + one
        rate = (popularity[item] + one) / (tries + one)
        bounds[item] = rate + np.sqrt(log_term / tries) + step * noise[item]
    return bounds
