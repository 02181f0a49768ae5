"""A table of item vectors, with maximum inner product search."""

from dataclasses import dataclass, field, replace

import faiss
import numpy as np

from foldin.core.model.codec import UNSAVED
from foldin.core.model.norm_index import NO_INDEX, NormIndex
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask, frozen, grown
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import dot

_ENOUGH_ELIGIBLE = 20  # indexed items for each item wanted


@dataclass(frozen=True, eq=False)
class ItemVectors:
    """The trained vectors, overlaid by those of items that were folded in since."""

    trained: Floats
    """By code, and one last row that stands for any item of which nothing is known."""
    index: NormIndex = NO_INDEX
    new_codes: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """The items that were folded in after training, sorted. Their vectors are in `new`."""
    new: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32), metadata=UNSAVED)

    def __post_init__(self) -> None:
        for name in ("trained", "new_codes", "new"):
            object.__setattr__(self, name, frozen(np.ascontiguousarray(getattr(self, name))))

    @classmethod
    def of(cls, known: Floats, unknown: Floats | float = 0.0) -> ItemVectors:
        """From the vectors by code, and the one for unknown items."""
        return cls(np.vstack([known, np.full(known.shape[1], unknown, np.float32)]))

    def indexed(self) -> ItemVectors:
        return replace(self, index=NormIndex.of(self.trained[:-1]))

    def with_new(self, codes: Codes, vectors: Floats) -> ItemVectors:
        """A copy in which these items have these vectors."""
        merged, rows = np.unique(np.concatenate([codes, self.new_codes]), return_index=True)
        new = np.vstack([vectors, self.new.reshape(-1, self.size)])
        return replace(self, new_codes=merged, new=new[rows])

    def __len__(self) -> int:
        return len(self.trained) - 1

    @property
    def extent(self) -> int:
        """One more than the highest code that it has a vector for."""
        return max(len(self), int(self.new_codes[-1]) + 1 if len(self.new_codes) else 0)

    @property
    def size(self) -> int:
        return int(self.trained.shape[1])

    @property
    def unknown(self) -> Floats:
        return self.trained[-1]  # type: ignore[no-any-return]

    def take(self, codes: Codes) -> Floats:
        return _take(self.trained, self.new_codes, self.new, codes)

    def locate(self, codes: Codes) -> tuple[Floats, Codes]:
        """A table, and each item's row in it. With no new items, nothing is copied."""
        if len(self.new_codes):
            return frozen(self.take(codes)), np.arange(len(codes), dtype=np.int32)
        return self.trained, _rows(codes, len(self.trained))

    def dot(self, codes: Codes, vector: Floats) -> Floats:
        return _dot(self.trained, self.new_codes, self.new, codes, vector)

    def search(self, vector: Floats, eligible: Mask, count: int, *, exact: bool = False) -> Codes:
        """The eligible items with the largest inner products, the largest first.

        It tries the norm index, and has Faiss search all items if that was not conclusive. Unless
        `exact`, it skips that where many indexed items are eligible.
        """
        eligible = grown(eligible, self.extent)
        new = NO_CODES
        if len(self.new_codes):
            new = self.new_codes[
                _exhaustive_search(self.new, vector, eligible[self.new_codes], count)
            ]
            eligible = eligible.copy()
            eligible[self.new_codes] = False
        found, is_exact = self.index.search(vector, eligible, count)
        if not (is_exact or len(self.index.codes) == len(self)) and (
            exact or np.count_nonzero(eligible[self.index.codes]) <= _ENOUGH_ELIGIBLE * count
        ):
            found = _exhaustive_search(self.trained[:-1], vector, eligible, count)
        if not len(new):
            return found
        found = np.concatenate([found, new])
        return found[np.argsort(-self.dot(found, vector), kind="stable")[:count]]


def _exhaustive_search(table: Floats, vector: Floats, eligible: Mask, count: int) -> Codes:
    """The best eligible rows of a table, by Faiss."""
    if not len(table):
        return NO_CODES
    bits = np.packbits(eligible, bitorder="little")
    selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
    scores, rows = np.empty(count, np.float32), np.empty(count, np.int64)
    faiss.knn_inner_product(
        faiss.swig_ptr(vector),
        faiss.swig_ptr(table),
        table.shape[1],
        1,
        len(table),
        count,
        faiss.swig_ptr(scores),
        faiss.swig_ptr(rows),
        selector,
    )
    return rows[rows >= 0].astype(np.int32)  # Faiss pads a short result with -1


@kernel
def _rows(codes: Codes, size: int) -> Codes:
    """Each code's row. The last row stands for any code that has none."""
    rows = np.empty(len(codes), np.int32)
    for place, code in enumerate(codes):
        rows[place] = code if 0 <= code < size else size - 1
    return rows


@kernel
def _dot(trained: Floats, new_codes: Codes, new: Floats, codes: Codes, vector: Floats) -> Floats:
    rows, out = _take(trained, new_codes, new, codes), np.empty(len(codes), np.float32)
    for row in range(len(rows)):
        out[row] = dot(rows[row], vector)
    return out


@kernel
def _take(trained: Floats, new_codes: Codes, new: Floats, codes: Codes) -> Floats:
    out = np.empty((len(codes), trained.shape[1]), np.float32)
    for row, place in enumerate(_rows(codes, len(trained)).view(np.uint32)):
        for k in range(out.shape[1]):
            out[row, k] = trained[place, k]
    if len(new_codes):
        for row, place in enumerate(np.searchsorted(new_codes, codes)):
            if place < len(new_codes) and new_codes[place] == codes[row]:
                for k in range(out.shape[1]):
                    out[row, k] = new[place, k]
    return out
