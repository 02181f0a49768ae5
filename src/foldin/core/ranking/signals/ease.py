"""EASE's signal: its score for the whole history, and for the recent items."""

from foldin.core.model.ease import Ease
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal
from foldin.core.ranking.signals.neighbours import NeighbourScorer


def _bind(context: Context) -> Scorer:
    ease, profile = context.model.get(Ease), context.profile
    if ease is None or not profile.recent.size:
        return SILENT
    return NeighbourScorer(ease, profile.items, profile.affinity, profile.recent[0])


SIGNAL = Signal(
    ("ease", "recent_ease"), _bind, candidates=70, reason="history", default_weights={"ease": 0.3}
)
