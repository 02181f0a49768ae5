"""Finds, for each item, what users pick shortly before or after it."""

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.kernel import kernel
from core.model.neighbours import Neighbours
from core.model.rows import Rows
from core.records import HOUR
from trainer.fit.picks import Picks
from trainer.fit.sweep import sweep

_KEPT = 100
PARAMS = dict(window=20, back=0.5, slow=0.5, place=0.5, alpha=0.3, shrink=10.0)


def fit_together(picks: Picks) -> Neighbours:
    """A pair counts more the closer its picks are, in the history and on the clock."""
    flipped = picks.by_item
    P = PARAMS
    damping = ((picks.popularity + P["shrink"]) ** -P["alpha"]).astype(np.float32)
    own = ((picks.popularity + P["shrink"]) ** (P["alpha"] - 1)).astype(np.float32)
    closeness = (np.arange(P["window"] + 1).clip(1) ** -P["place"]).astype(np.float32)

    def solve(rows: slice) -> tuple[Longs, Codes, Floats]:
        part = flipped.part(rows)
        return _neighbours(
            part.offsets,
            part.entries,
            picks.offsets,
            picks.users,
            picks.items,
            picks.affinity,
            picks.times,
            damping,
            own[rows],
            closeness,
            P["back"],
            P["slow"],
        )

    lengths, items, weights = map(np.concatenate, zip(*sweep(flipped.offsets, solve), strict=True))
    return Neighbours(Rows.from_lengths(lengths, items).offsets, items, weights)


@kernel
def _neighbours(
    offsets,
    places,
    user_offsets,
    users,
    items,
    affinity,
    times,
    damping,
    own,
    closeness,
    back,
    slow,
):
    count = len(offsets) - 1
    lengths = np.zeros(count, np.int64)
    found, weights = np.empty(count * _KEPT, np.int32), np.empty(count * _KEPT, np.float32)
    totals, met, size = np.zeros(len(damping), np.float32), np.empty(len(damping), np.int32), 0
    window = len(closeness) - 1
    for row in range(count):
        distinct = 0
        for place in places[offsets[row] : offsets[row + 1]]:
            first, last = user_offsets[users[place]], user_offsets[users[place] + 1]
            for other in range(max(first, place - window), min(last, place + window + 1)):
                if other == place or affinity[other] <= 0:
                    continue
                gap = times[other] - times[place]
                weight = closeness[abs(other - place)] * affinity[other]
                weight *= (back if gap < 0 else 1.0) * (slow if abs(gap) > HOUR else 1.0)
                if totals[items[other]] == 0:
                    met[distinct] = items[other]
                    distinct += 1
                totals[items[other]] += weight
        scores = totals[met[:distinct]] * damping[met[:distinct]] * own[row]
        for best in np.argsort(-scores)[:_KEPT]:
            found[size], weights[size] = met[best], scores[best]
            size += 1
        lengths[row] = min(distinct, _KEPT)
        totals[met[:distinct]] = 0
    return lengths, found[:size].copy(), weights[:size].copy()
