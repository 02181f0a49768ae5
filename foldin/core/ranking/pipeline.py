"""The one pipeline behind every list: eligible → propose → score → adjust → page."""

from typing import NamedTuple

import numpy as np

from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Mask
from foldin.core.numeric.top_k import best_first
from foldin.core.ranking.adjust import diversified, explored_slots, worth_exploring
from foldin.core.ranking.boosts import Factor, factors_of, favoured, multiplied
from foldin.core.ranking.eligibility import Without, eligible_items
from foldin.core.ranking.ensemble import Ensemble, distinct
from foldin.core.ranking.explain import explain
from foldin.core.ranking.query import Because, Page, Query, Strategy
from foldin.core.ranking.signals.base import Context
from foldin.core.ranking.strategies import Step, chain

_MAX_DEPTH_REACH = 300
_NO_SCORES = np.zeros(0)


class _Ranked(NamedTuple):
    strategy: Strategy
    items: Codes
    scores: Array
    because: list[Because]


def rank(model: Model, live: Live, query: Query) -> Page:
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
    if head := model.bias_svd:
        ratings = head.ratings(head.guess(query.profile.vectors.rating, ranked.items))
    because = ranked.because if query.explain else None
    return Page(*ranked[:3], ratings, qualifying > k, explored, because)


def _count_past(k: int, eligible: Mask) -> int:
    """How many are eligible, or else any number over `k`. The first few usually settle it."""
    found = int(np.count_nonzero(eligible[: 4 * k + 1000]))
    return found if found > k else int(np.count_nonzero(eligible))


def _fill(context: Context, query: Query, eligible: Mask, k: int) -> _Ranked:
    """Each step of the strategy takes the slots that are left."""
    (first, *fillers), factors = chain(query.strategy, context), factors_of(context, query)
    if not k:
        return _Ranked(first.strategy, NO_CODES, _NO_SCORES, [])
    ranked = _best(first, context, query, factors, eligible, k)
    for step in fillers:
        if missing := k - len(ranked.items):
            with Without(eligible, ranked.items) as others:
                found = _best(step, context, query, factors, others, missing)
            ranked = _followed_by(ranked, found) if len(ranked.items) else found
    return ranked


def _best(
    step: Step, context: Context, query: Query, factors: list[Factor], eligible: Mask, k: int
) -> _Ranked:
    blend = Ensemble(step.signals, context)
    # Further down a list the signals agree less, so each must bring more.
    reach = k + min(2 * query.depth, _MAX_DEPTH_REACH)
    proposals = blend.propose(eligible, reach)
    for place in favoured(factors, eligible) if factors else ():
        proposals += blend.propose(place, reach)
    candidates = distinct(proposals)
    if not len(candidates):
        return _Ranked(step.strategy, candidates, _NO_SCORES, [])

    scores = step.scores(blend.measure(candidates))
    if factors:
        scores = multiplied(factors, candidates, scores)
    if query.diversity:
        order = diversified(context, candidates, scores, k, query.diversity)
    else:
        order = best_first(scores, k)
    because = explain(context, blend, step.ranker, candidates, order) if query.explain else []
    return _Ranked(step.strategy, candidates[order], scores[order], because)


def _followed_by(ranked: _Ranked, filler: _Ranked) -> _Ranked:
    """A filler's own scores are on another scale, so it gets none."""
    lowest = np.full(len(filler.items), min(ranked.scores.min(), 0))
    return _Ranked(
        ranked.strategy,
        np.concatenate([ranked.items, filler.items]),
        np.concatenate([ranked.scores, lowest]),
        ranked.because + filler.because,
    )


def _explore(ranked: _Ranked, context: Context, eligible: Mask, slots: Mask) -> _Ranked:
    items, scores = np.empty(len(slots), np.int32), np.zeros(len(slots))
    items[~slots], scores[~slots] = ranked.items, ranked.scores
    with Without(eligible, ranked.items) as unlisted:
        items[slots] = worth_exploring(context, unlisted, int(slots.sum()))
    others, explored = iter(ranked.because), Because("explore")
    because = [explored if slot else next(others, explored) for slot in slots]
    return _Ranked(ranked.strategy, items, scores, because)
