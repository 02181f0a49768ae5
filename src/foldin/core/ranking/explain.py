"""Explanations: why each item is in a list, from the ranker's own weights."""

import numpy as np

from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Codes, Floats, Longs, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import best_first
from foldin.core.ranking.ensemble import Ensemble
from foldin.core.ranking.query import Because, ReasonKind
from foldin.core.ranking.signals.base import Context

_SOURCES = 3
_WORTH_NAMING = 0.4  # of the strongest source's attribution
_PERSONAL_ENOUGH = 0.5  # history is the reason unless another does twice as much


def explain(
    context: Context, ensemble: Ensemble, ranker: Ranker | None, candidates: Codes, places: Longs
) -> list[Because]:
    """Explain the candidates at `places`.

    The reason is the kind of signal that raises an item's logit most, with history favoured.
    """
    ranker = ranker or Ranker.fixed(0.0, only=1.0)
    all_features, items = ensemble.features(candidates), candidates[places]
    features, weak = all_features[:, places], np.quantile(all_features, 0.25, axis=1, keepdims=True)
    lifts = _lifts(ensemble, ranker, features, weak)
    if context.model.bias_svd is None:
        lifts.pop("rating", None)
    history = lifts.pop("history", np.full(len(items), -np.inf))
    profile = context.profile
    liked = (profile.affinity > 0) & (profile.items >= 0)
    sources, counts = _strongest(ensemble.attributions(items, ranker.slopes(features)), liked)
    tagged = context.model.content.matching_tokens(items, profile.tags["token"]).lengths > 0

    others: list[ReasonKind] = list(lifts) or ["popular"]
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
def _strongest(attributions: Floats, liked: Mask) -> tuple[Longs, Longs]:
    """For each row, the columns of its largest attributions, and how many are worth naming."""
    columns, counts = (
        np.zeros((len(attributions), _SOURCES), np.int64),
        np.zeros(len(attributions), np.int64),
    )
    for row in range(len(attributions)):
        counted = np.where(liked, attributions[row], 0.0)
        order = best_first(counted, _SOURCES)
        for rank, column in enumerate(order):
            columns[row, rank] = column
            counts[row] += counted[column] > _WORTH_NAMING * max(counted[order[0]], 0)
    return columns, counts


def _lifts(
    ensemble: Ensemble, ranker: Ranker, features: Floats, weak: Floats
) -> dict[ReasonKind, Floats]:
    """For each reason, how far each logit would fall if its features were a weak candidate's."""
    reasons = np.array([[signal.reason] for signal in ensemble.signals for _ in signal.features])
    logits = ranker.logits(features)
    return {
        reason: logits - ranker.logits(np.where(reasons == reason, weak, features))
        for reason in dict.fromkeys(signal.reason for signal in ensemble.signals)
        if reason
    }
