"""Fits EASE (Steck, 2019) over the most popular items.

B minimises |X − XB|² + λ|B|² with a zero diagonal, so B = −P / diag(P) for P = (XᵀX + λI)⁻¹.
"""

from functools import partial

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from foldin.core.model.ease import Ease
from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.parallel import on_all_cores
from foldin.core.numeric.rows import Rows, group_by
from foldin.trainer.data.sweep import sweep
from foldin.trainer.models.interactions import InteractionMatrix, Interactions
from foldin.trainer.models.training import Training

_ITEMS = 3_000
_KEPT = 200
_RIDGE = 10.0
_RUNS = 30  # of rows; ranking all at once would take three times the memory of the weights


def fit(training: Training) -> Ease | None:
    return fit_ease(training.interactions) if training.interactions.popularity.any() else None


def fit_ease(interactions: InteractionMatrix) -> Ease:
    """Solve for B, and keep the largest weights of each row."""
    chosen = np.sort(np.argsort(-interactions.popularity, kind="stable")[:_ITEMS]).astype(np.int32)
    columns = np.full(len(interactions.popularity), -1, np.int32)
    columns[chosen] = np.arange(len(chosen))
    gram = interactions.partitions.map(
        partial(_upper_gram, columns=columns, size=len(chosen))
    ).sum()
    gram += np.triu(gram, 1).T
    # One λ cannot suit all data: it grows with the entries per user and per item.
    per_user, per_item = np.trace(gram) / interactions.user_count, np.trace(gram) / len(gram)
    ridge = 1 + _RIDGE * per_user**0.5 * per_item**0.25
    gram[np.diag_indices_from(gram)] += ridge
    inverse = scipy.linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = inverse / -np.diag(inverse)
    np.fill_diagonal(weights, 0)

    kept = min(_KEPT, len(chosen))
    runs = np.array_split(weights, _RUNS)
    strongest = np.vstack(on_all_cores(partial(_strongest, count=kept), runs))
    lengths = np.zeros(len(columns), np.int64)
    lengths[chosen] = kept
    rows = Rows.from_lengths(lengths, chosen[strongest].ravel())
    return Ease(rows.offsets, rows.entries, np.take_along_axis(weights, strongest, 1).ravel())


def _strongest(weights: Floats, count: int) -> Longs:
    return np.sort(np.argpartition(-np.abs(weights), count - 1, axis=1)[:, :count], axis=1)


def _upper_gram(interactions: Interactions, columns: Codes, size: int) -> Floats:
    """The upper triangle of XᵀX, where X holds the affinities above 0 for the chosen items."""
    keep = (columns[interactions.items] >= 0) & (interactions.affinity > 0)
    rows = Rows(interactions.offsets, columns[interactions.items]).keeping(keep)
    matrix = csr_array((interactions.affinity[keep], rows.entries, rows.offsets), (len(rows), size))
    matrix = matrix.tocsc().tocsr()  # the quickest way to sort each user's items
    items = matrix.indices.astype(np.int32)
    by_item, ends = group_by(items, size), rows.offsets[1:].astype(np.int32)[rows.owners()]

    def solve(part: slice) -> Floats:
        places = by_item.part(part)
        return _gram_rows(places.offsets, places.entries, ends, items, matrix.data, size)

    return np.vstack(sweep(by_item.offsets, solve))


@kernel
def _gram_rows(
    offsets: Longs, places: Codes, ends: Codes, items: Codes, values: Floats, size: int
) -> Floats:
    """Some rows of the upper triangle. `ends` has, for each entry, where its user's row ends."""
    out = np.zeros((len(offsets) - 1, size), np.float32)
    for row in range(len(out)):
        sums = out[row]
        for place in places[offsets[row] : offsets[row + 1]]:
            value = values[place]
            for other in range(np.uint64(place), np.uint64(ends[place])):
                sums[np.uint32(items[other])] += value * values[other]
    return out
