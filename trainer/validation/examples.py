"""Turns held-out cases into the ranker's examples."""

import numpy as np

from foldin.core.live.trending import ALL_TIME
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.sets import union
from foldin.core.ranking.eligibility import eligible_items
from foldin.core.ranking.ensemble import Ensemble
from foldin.core.ranking.query import Query
from foldin.core.ranking.signals import SIGNALS
from foldin.core.ranking.signals.base import Context
from foldin.core.ranking.signals.history import REPEATS
from foldin.trainer.ranker.examples import Example, K
from foldin.trainer.validation.metrics import ndcg
from foldin.trainer.validation.replay import Case, Replay


def ndcg_under(example: Example, ranker: Ranker) -> float:
    """The NDCG of an example's unseen candidates, in the ranker's order."""
    unseen = ~example.seen
    order = np.argsort(-ranker.logits(example.features[unseen].T), kind="stable")
    return ndcg(example.chosen[unseen][order], example.unseen_liked, K)


def example_of(replay: Replay, case: Case, *, with_repeats: bool) -> Example | None:
    """Retrieve and describe a case's candidates as a request would. None if nothing was liked."""
    liked = replay.liked(case)
    if not len(liked):
        return None
    profile, live = replay.profile(case), replay.live
    with eligible_items(live.catalogue, Query("personalized", K, profile)) as eligible:
        unseen = eligible.copy()
    ensemble = Ensemble(SIGNALS, context := Context(replay.model, live, profile))
    retrieved = ensemble.retrieve(unseen, K)
    if with_repeats:
        retrieved.append(
            REPEATS.bind(context).retrieve(live.catalogue.listable(), REPEATS.candidates)
        )
    candidates = union(retrieved)
    if not len(candidates):
        return None

    wanted = np.zeros(len(unseen), np.bool_)
    wanted[liked] = True
    unseen_liked = len(liked) - int(wanted[profile.seen].sum())
    popular = live.trending.top(ALL_TIME, unseen, K)
    popular = popular[np.argsort(-live.trending.popularity[popular], kind="stable")]
    return Example(
        user=case.row,
        features=ensemble.features(candidates).T.copy(),
        chosen=wanted[candidates],
        seen=~unseen[candidates],
        unseen_liked=unseen_liked,
        popular_ndcg=ndcg(wanted[popular], unseen_liked, K),
    )
