"""The one pipeline behind every list: eligible → propose → score → adjust → page."""

from dataclasses import replace

import numpy as np

from core.arrays import NO_CODES, Array, Codes, Mask
from core.event_types import EventTypes
from core.live.live import Live
from core.model.model import Model
from core.model.profile import fold_in
from core.ranking.blend import Blend, distinct
from core.ranking.eligibility import eligible_items
from core.ranking.query import Page, Query
from core.ranking.signals.base import Context
from core.ranking.strategies import Step, chain
from core.user import NOBODY


def rank(model: Model, live: Live, query: Query) -> Page:
    with live.lock:
        live.trending.reserve(len(live.catalogue))
        context = Context(model, live, query.seeds or query.profile)
        eligible = eligible_items(live.catalogue, query)
        qualifying = int(np.count_nonzero(eligible))
        wanted = min(query.k, qualifying)
        steps = chain(query.strategy, context)
        strategy, items, scores = steps[0].strategy, NO_CODES, np.zeros(0)
        for step in steps:
            if len(items) == wanted:
                break
            found, found_scores = _best(step, context, query, eligible, wanted - len(items))
            eligible[found] = False
            if len(items):
                found_scores = np.full(len(found), min(scores.min(), 0))
            else:
                strategy = step.strategy
            items, scores = np.concatenate([items, found]), np.concatenate([scores, found_scores])
    ratings = None
    if model.rating:
        ratings = model.rating.scale.restore(
            model.rating.score(query.profile.vectors.rating, items)
        )
    return Page(strategy, items, scores, ratings, more=qualifying > wanted)


def _best(
    step: Step, context: Context, query: Query, eligible: Mask, k: int
) -> tuple[Codes, Array]:
    blend = Blend(step.ranker, context)
    candidates = blend.propose(eligible, k)
    scores = step.scores(step.ranker.logits(blend.measure(candidates)))
    order = np.argsort(-scores, kind="stable")[:k]
    return candidates[order], scores[order]


def warm_up(model: Model, live: Live, types: EventTypes) -> None:
    rank(model, live, Query("personalized", 10, fold_in(model, NOBODY, types)))
