"""Why each item is in a list, worked out from the ranker's own arithmetic."""

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.ranking.adjust import share_of_tags
from core.ranking.blend import Blend
from core.ranking.query import Because, Reason
from core.ranking.signals.base import Context

_SOURCES = 3
_WORTH_NAMING = 0.1  # of the strongest source's share
_PERSONAL_ENOUGH = 0.5  # history is the reason unless another does twice as much


def explain(
    context: Context, blend: Blend, items: Codes, measured: Floats, places: Longs
) -> list[Because]:
    """`measured` holds the signals of all the candidates, and `places` are those of `items`."""
    signals = measured[:, places]
    lifts = _lifts(blend, signals, np.quantile(measured, 0.25, axis=1, keepdims=True))
    history = lifts.pop("history", np.full(len(items), -np.inf))
    shares, tagged = _shares(context, blend, items, signals), share_of_tags(context, items) > 0

    def because(row: int) -> Because:
        strongest = np.argsort(-shares[row], kind="stable")[:_SOURCES]
        strongest = strongest[shares[row, strongest] > _WORTH_NAMING * shares[row].max(initial=0)]
        other = max(lifts, key=lambda reason: lifts[reason][row], default=None)
        if other is None or history[row] > _PERSONAL_ENOUGH * max(lifts[other][row], 0):
            if len(strongest):
                return Because("history", context.profile.items[strongest])
            if not context.profile.affinity.any():
                return Because("tags")
        return Because("tags" if tagged[row] else other or "popular")

    return [because(row) for row in range(len(items))]


def _lifts(blend: Blend, signals: Floats, low: Floats) -> dict[Reason, Floats]:
    """What each item would lose if one reason's signals were those of a weak candidate."""
    reasons, logits = [signal.reason for signal in blend.signals], blend.ranker.logits(signals)
    return {
        reason: logits - blend.ranker.logits(np.where(np.c_[reasons] == reason, low, signals))
        for reason in dict.fromkeys(reasons)
        if reason
    }


def _shares(context: Context, blend: Blend, items: Codes, signals: Floats) -> Floats:
    """To first order, what each picked item (a column) adds to each item's (a row's) score."""
    shares = np.zeros((len(items), len(context.profile.items)), np.float32)
    for scorer, slope in zip(blend.scorers, blend.ranker.slopes(signals), strict=True):
        if (part := scorer.shares(items)) is not None:
            shares += slope[:, None] * part
    return shares * (context.profile.affinity > 0) * (context.profile.items >= 0)
