"""Fits EASE (Steck, 2019) over the most picked items.

B minimises |X − XB|² + λ|B|² with a zero diagonal, so B = −P / diag(P) for P = (XᵀX + λI)⁻¹.
"""

import numpy as np
import scipy.linalg

from core.arrays import Codes, Floats, Longs
from core.kernel import kernel
from core.model.neighbours import Neighbours
from core.model.rows import Rows
from trainer.fit.picks import Picks
from trainer.fit.sweep import sweep

_ITEMS = 3_000
_KEPT = 200
_RIDGE = 10.0


def fit_ease(picks: Picks) -> Neighbours:
    chosen = np.sort(np.argsort(-picks.popularity, kind="stable")[:_ITEMS]).astype(np.int32)
    gram = _gram(picks, chosen)
    # One λ cannot suit all data: it grows with the picks of a user and with those of an item.
    per_user, per_item = np.trace(gram) / picks.user_count, np.trace(gram) / len(gram)
    ridge = 1 + _RIDGE * per_user**0.5 * per_item**0.25
    gram[np.diag_indices_from(gram)] += ridge
    inverse = scipy.linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = inverse / -np.diag(inverse)
    np.fill_diagonal(weights, 0)

    kept = min(_KEPT, len(chosen))
    strongest = np.sort(np.argpartition(-np.abs(weights), kept - 1, axis=1)[:, :kept], axis=1)
    lengths = np.zeros(picks.item_count, np.int64)
    lengths[chosen] = kept
    rows = Rows.from_lengths(lengths, chosen[strongest].ravel())
    return Neighbours(rows.offsets, rows.entries, np.take_along_axis(weights, strongest, 1).ravel())


def _gram(picks: Picks, chosen: Codes) -> Floats:
    """XᵀX, where X holds the affinities above 0 for the chosen items."""
    columns = np.full(picks.item_count, -1, np.int32)
    columns[chosen] = np.arange(len(chosen))
    keep = (columns[picks.items] >= 0) & (picks.affinity > 0)
    rows = Rows(picks.offsets, columns[picks.items]).keeping(keep)
    narrow = Picks(rows.offsets, rows.entries, picks.affinity[keep], picks.times[:0], len(chosen))
    flipped, users = narrow.by_item, narrow.users

    def solve(part: slice) -> Floats:
        items = flipped.part(part)
        by_user = narrow.offsets, narrow.items, narrow.affinity
        return _gram_rows(items.offsets, items.entries, users, *by_user, len(chosen))

    return np.vstack(sweep(flipped.offsets, solve))


@kernel
def _gram_rows(
    offsets: Longs,
    places: Codes,
    users: Codes,
    user_offsets: Longs,
    items: Codes,
    values: Floats,
    size: int,
) -> Floats:
    out = np.zeros((len(offsets) - 1, size), np.float32)
    for row in range(len(out)):
        sums = out[row]
        for place in places[offsets[row] : offsets[row + 1]]:
            user, value = users[place], values[place]
            for other in range(np.uint64(user_offsets[user]), np.uint64(user_offsets[user + 1])):
                sums[np.uint32(items[other])] += value * values[other]
    return out
