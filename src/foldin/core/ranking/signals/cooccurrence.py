"""The co-occurrence signal: the sums over the recent items, and over the very latest."""

from foldin.core.model.cooccurrence import Cooccurrence
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal
from foldin.core.ranking.signals.neighbours import NeighbourScorer


def _bind(context: Context) -> Scorer:
    matrix, profile = context.model.get(Cooccurrence), context.profile
    if matrix is None or not profile.recent.size:
        return SILENT
    return NeighbourScorer(matrix, profile.items, profile.recent[0], profile.recent[1])


SIGNAL = Signal(
    ("together", "latest_together"),
    _bind,
    candidates=70,
    reason="history",
    default_weights={"together": 0.4},
)
TOGETHER = Signal(("together",), _bind, 200, "history")
