"""Why each item is in a list, worked out from the ranker's own arithmetic."""

import numpy as np

from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Codes, Floats, Longs, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import best_first
from foldin.core.ranking.ensemble import Ensemble
from foldin.core.ranking.query import Because, Reason
from foldin.core.ranking.signals.base import Context

_SOURCES = 3
_WORTH_NAMING = 0.4  # of the strongest source's share
_PERSONAL_ENOUGH = 0.5  # history is the reason unless another does twice as much


def explain(
    context: Context, blend: Ensemble, ranker: Ranker | None, candidates: Codes, places: Longs
) -> list[Because]:
    """For the candidates at these places."""
    ranker = ranker or Ranker.fixed(0.0, only=1.0)
    measured, items = blend.measure(candidates), candidates[places]
    signals, weak = measured[:, places], np.quantile(measured, 0.25, axis=1, keepdims=True)
    lifts = _lifts(blend, ranker, signals, weak)
    if context.model.bias_svd is None:
        lifts.pop("rating", None)
    history = lifts.pop("history", np.full(len(items), -np.inf))
    profile = context.profile
    picked = (profile.affinity > 0) & (profile.items >= 0)
    sources, counts = _strongest(blend.shares(items, ranker.slopes(signals)), picked)
    tagged = context.model.content.holders(items, profile.tags["token"]).lengths > 0

    others: list[Reason] = list(lifts) or ["popular"]
    other, is_personal = np.zeros(len(items), np.int64), np.ones(len(items), np.bool_)
    if lifts:
        table = np.array(list(lifts.values()))
        other = table.argmax(axis=0)
        is_personal = history > _PERSONAL_ENOUGH * table.max(axis=0, initial=0)

    def because(row: int) -> Because:
        if is_personal[row] and counts[row]:
            return Because("history", profile.items[sources[row, : counts[row]]])
        if tagged[row] or (is_personal[row] and not profile.recent.size):
            return Because("tags")
        return Because(others[other[row]])

    return [because(row) for row in range(len(items))]


@kernel
def _strongest(shares: Floats, picked: Mask) -> tuple[Longs, Longs]:
    """For each row, the columns of its largest shares, and how many of them are worth naming."""
    columns, counts = np.zeros((len(shares), _SOURCES), np.int64), np.zeros(len(shares), np.int64)
    for row in range(len(shares)):
        counted = np.where(picked, shares[row], 0.0)
        order = best_first(counted, _SOURCES)
        for rank, column in enumerate(order):
            columns[row, rank] = column
            counts[row] += counted[column] > _WORTH_NAMING * max(counted[order[0]], 0)
    return columns, counts


def _lifts(blend: Ensemble, ranker: Ranker, signals: Floats, weak: Floats) -> dict[Reason, Floats]:
    """What each item would lose if one reason's signals were those of a weak candidate."""
    reasons = np.array([[signal.reason] for signal in blend.signals for _ in signal.names])
    logits = ranker.logits(signals)
    return {
        reason: logits - ranker.logits(np.where(reasons == reason, weak, signals))
        for reason in dict.fromkeys(signal.reason for signal in blend.signals)
        if reason
    }
