"""An example is one list's candidates, their signals, and which of them the user then picked."""

from typing import NamedTuple

import numpy as np

from foldin.core.live.trending import EVER
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Floats, Mask
from foldin.core.ranking.eligibility import eligible_items
from foldin.core.ranking.ensemble import Ensemble, distinct
from foldin.core.ranking.query import Query
from foldin.core.ranking.signals import SIGNALS
from foldin.core.ranking.signals.base import Context
from foldin.core.ranking.signals.history import REPEATS
from foldin.trainer.validation.metrics import ndcg
from foldin.trainer.validation.replay import Case, Replay

K = 10


class Example(NamedTuple):
    user: int
    signals: Floats
    """A row for each candidate, and a column for each of the signals' names."""
    picked: Mask
    seen: Mask
    unseen_picks: int
    """Also those that were not among the candidates."""
    popular_ndcg: float
    """What the most popular items would have scored."""

    def ndcg_under(self, ranker: Ranker) -> float:
        order = np.argsort(-ranker.logits(self.signals[~self.seen].T), kind="stable")
        return ndcg(self.picked[~self.seen][order], self.unseen_picks, K)


class Group(NamedTuple):
    weight: float
    examples: list[Example]
    is_typical: bool = True


def example_of(replay: Replay, case: Case, *, with_repeats: bool) -> Example | None:
    liked = replay.liked(case)
    if not len(liked):
        return None
    profile, live = replay.profile(case), replay.live
    with eligible_items(live.catalogue, Query("personalized", K, profile)) as eligible:
        unseen = eligible.copy()
    blend = Ensemble(SIGNALS, context := Context(replay.model, live, profile))
    proposals = blend.propose(unseen, K)
    if with_repeats:
        proposals.append(REPEATS.bind(context).best(live.catalogue.listable(), REPEATS.proposes))
    candidates = distinct(proposals)
    if not len(candidates):
        return None

    wanted = np.zeros(len(unseen), np.bool_)
    wanted[liked] = True
    unseen_picks = len(liked) - int(wanted[profile.seen].sum())
    popular = live.trending.leaders(EVER, unseen, K)
    popular = popular[np.argsort(-live.trending.popularity[popular], kind="stable")]
    return Example(
        user=case.row,
        signals=blend.measure(candidates).T.copy(),
        picked=wanted[candidates],
        seen=~unseen[candidates],
        unseen_picks=unseen_picks,
        popular_ndcg=ndcg(wanted[popular], unseen_picks, K),
    )
