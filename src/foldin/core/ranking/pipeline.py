"""The one pipeline behind every list: filter, retrieve, score, adjust."""

from typing import NamedTuple

import numpy as np

from foldin.client.replies import Strategy
from foldin.core.live.live import Live
from foldin.core.model.bias_svd import BiasSvd
from foldin.core.model.model import Model
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Mask
from foldin.core.numeric.sets import union
from foldin.core.numeric.top_k import best_first
from foldin.core.ranking.adjust import diversified, explored_slots, items_to_explore
from foldin.core.ranking.boosts import Multiplier, multiplied, multipliers_of, retrieval_masks
from foldin.core.ranking.eligibility import Excluding, eligible_items
from foldin.core.ranking.ensemble import Ensemble
from foldin.core.ranking.explain import explain
from foldin.core.ranking.query import Because, Page, Query
from foldin.core.ranking.signals.base import Context
from foldin.core.ranking.strategies import Stage, fallback_chain

_MAX_EXTRA_DEPTH = 300
_NO_SCORES = np.zeros(0)


class _Ranked(NamedTuple):
    strategy: Strategy
    items: Codes
    scores: Array
    because: list[Because]


def rank(model: Model, live: Live, query: Query) -> Page:
    """Answer a query with one page of items."""
    context = Context(model, live, query.seeds or query.profile)
    with live.lock, eligible_items(live.catalogue, query) as eligible:
        live.trending.reserve(len(live.catalogue))
        qualifying = _count_past(query.k, eligible)
        k, explored = min(query.k, qualifying), None
        if query.explore:
            explored = explored_slots(k, query.explore)
            ranked = _fill(context, query, eligible, k - int(explored.sum()))
            ranked = _explore(ranked, context, eligible, explored)
        else:
            ranked = _fill(context, query, eligible, k)
    ratings = None
    if svd := model.bias_svd:
        user = model.user_part(BiasSvd, query.profile.vector)
        ratings = svd.ratings(svd.predict(user, ranked.items))
    because = ranked.because if query.explain else None
    return Page(*ranked[:3], ratings, qualifying > k, explored, because)


def _count_past(k: int, eligible: Mask) -> int:
    """The number of eligible items, or any number over `k` if there are more than `k`."""
    found = int(np.count_nonzero(eligible[: 4 * k + 1000]))
    return found if found > k else int(np.count_nonzero(eligible))


def _fill(context: Context, query: Query, eligible: Mask, k: int) -> _Ranked:
    """Rank `k` items. Each stage of the fallback chain fills the slots that are left."""
    (first, *fallbacks), multipliers = (
        fallback_chain(query.strategy, context),
        multipliers_of(context, query),
    )
    if not k:
        return _Ranked(first.strategy, NO_CODES, _NO_SCORES, [])
    ranked = _rank_stage(first, context, query, multipliers, eligible, k)
    for stage in fallbacks:
        if missing := k - len(ranked.items):
            with Excluding(eligible, ranked.items) as others:
                found = _rank_stage(stage, context, query, multipliers, others, missing)
            ranked = _followed_by(ranked, found) if len(ranked.items) else found
    return ranked


def _rank_stage(
    stage: Stage,
    context: Context,
    query: Query,
    multipliers: list[Multiplier],
    eligible: Mask,
    k: int,
) -> _Ranked:
    """The best `k` items of one stage, or fewer if it retrieves fewer."""
    ensemble = Ensemble(stage.signals, context)
    # Further down a list the signals agree less, so each must bring more.
    depth = k + min(2 * query.depth, _MAX_EXTRA_DEPTH)
    retrieved = ensemble.retrieve(eligible, depth)
    for subset in retrieval_masks(multipliers, eligible) if multipliers else ():
        retrieved += ensemble.retrieve(subset, depth)
    candidates = union(retrieved)
    if not len(candidates):
        return _Ranked(stage.strategy, candidates, _NO_SCORES, [])

    scores = stage.scores(ensemble.features(candidates))
    if multipliers:
        scores = multiplied(multipliers, candidates, scores)
    if query.diversity:
        order = diversified(context, candidates, scores, k, query.diversity)
    else:
        order = best_first(scores, k)
    because = explain(context, ensemble, stage.ranker, candidates, order) if query.explain else []
    return _Ranked(stage.strategy, candidates[order], scores[order], because)


def _followed_by(ranked: _Ranked, fallback: _Ranked) -> _Ranked:
    """Append a fallback's items. Its scores are on another scale, so they become the lowest."""
    lowest = np.full(len(fallback.items), min(ranked.scores.min(), 0))
    return _Ranked(
        ranked.strategy,
        np.concatenate([ranked.items, fallback.items]),
        np.concatenate([ranked.scores, lowest]),
        ranked.because + fallback.because,
    )


def _explore(ranked: _Ranked, context: Context, eligible: Mask, slots: Mask) -> _Ranked:
    """Put little-shown items in the marked slots, and the ranked ones in the others."""
    items, scores = np.empty(len(slots), np.int32), np.zeros(len(slots))
    items[~slots], scores[~slots] = ranked.items, ranked.scores
    with Excluding(eligible, ranked.items) as unlisted:
        items[slots] = items_to_explore(context, unlisted, int(slots.sum()))
    others, explored = iter(ranked.because), Because("explore")
    because = [explored if slot else next(others, explored) for slot in slots]
    return _Ranked(ranked.strategy, items, scores, because)
