"""Why each item is in a list, worked out from the ranker's own arithmetic."""

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.model.ranker import Ranker
from core.ranking.blend import Blend
from core.ranking.query import Because, Reason
from core.ranking.signals.base import Context

_SOURCES = 3
_WORTH_NAMING = 0.4  # of the strongest source's share
_PERSONAL_ENOUGH = 0.5  # history is the reason unless another does twice as much


def explain(
    context: Context, blend: Blend, ranker: Ranker | None, candidates: Codes, places: Longs
) -> list[Because]:
    """For the candidates at these places."""
    ranker = ranker or Ranker.fixed(0.0, only=1.0)
    measured, items = blend.measure(candidates), candidates[places]
    signals, weak = measured[:, places], np.quantile(measured, 0.25, axis=1, keepdims=True)
    lifts = _lifts(blend, ranker, signals, weak)
    if context.model.rating is None:
        lifts.pop("rating", None)
    history = lifts.pop("history", np.full(len(items), -np.inf))
    profile = context.profile
    picked = (profile.affinity > 0) & (profile.items >= 0)
    shares = blend.shares(items, ranker.slopes(signals)) * picked
    tagged = context.model.content.holders(items, profile.tags["token"]).lengths > 0

    def because(row: int) -> Because:
        strongest = np.argsort(-shares[row], kind="stable")[:_SOURCES]
        strongest = strongest[shares[row, strongest] > _WORTH_NAMING * shares[row].max(initial=0)]
        other = max(lifts, key=lambda reason: lifts[reason][row], default=None)
        if other is None or history[row] > _PERSONAL_ENOUGH * max(lifts[other][row], 0):
            if len(strongest):
                return Because("history", profile.items[strongest])
            if not profile.recent.size:
                return Because("tags")
        return Because("tags" if tagged[row] else other or "popular")

    return [because(row) for row in range(len(items))]


def _lifts(blend: Blend, ranker: Ranker, signals: Floats, weak: Floats) -> dict[Reason, Floats]:
    """What each item would lose if one reason's signals were those of a weak candidate."""
    reasons = np.array([[signal.reason] for signal in blend.signals for _ in signal.names])
    logits = ranker.logits(signals)
    return {
        reason: logits - ranker.logits(np.where(reasons == reason, weak, signals))
        for reason in dict.fromkeys(signal.reason for signal in blend.signals)
        if reason
    }
