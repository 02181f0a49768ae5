"""One vector for each item, searched longest first, and with Faiss where that settles nothing."""

from dataclasses import dataclass, field, replace

import faiss
import numpy as np

from foldin.core.model.codec import UNSAVED
from foldin.core.model.implicit_als_solve import dot
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask, frozen, grown
from foldin.core.numeric.kernel import kernel

_LEADERS = 32_768
_CHOICE = 20  # eligible leaders for each item wanted


@dataclass(frozen=True, eq=False)
class ItemVectors:
    trained: Floats
    """By code, and one last row that stands for any item of which nothing is known."""
    leader_codes: Codes = field(default_factory=lambda: NO_CODES)
    """The items with the longest vectors, the longest first. They win nearly every search."""
    leader_lengths: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    leaders: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))
    fresh_codes: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """Sorted: the items that were placed after training. Their vectors lie in `fresh`."""
    fresh: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32), metadata=UNSAVED)

    def __post_init__(self) -> None:
        for name in (
            "trained",
            "leader_codes",
            "leader_lengths",
            "leaders",
            "fresh_codes",
            "fresh",
        ):
            object.__setattr__(self, name, frozen(np.ascontiguousarray(getattr(self, name))))

    @classmethod
    def of(cls, known: Floats, unknown: Floats | float = 0.0) -> ItemVectors:
        return cls(np.vstack([known, np.full(known.shape[1], unknown, np.float32)]))

    def with_leaders(self) -> ItemVectors:
        lengths = np.sqrt(np.einsum("ij,ij->i", self.trained[:-1], self.trained[:-1]))
        codes = np.argsort(-lengths, kind="stable")[:_LEADERS].astype(np.int32)
        leaders = self.trained[codes]
        return replace(self, leader_codes=codes, leader_lengths=lengths[codes], leaders=leaders)

    def with_fresh(self, codes: Codes, vectors: Floats) -> ItemVectors:
        merged, rows = np.unique(np.concatenate([codes, self.fresh_codes]), return_index=True)
        fresh = np.vstack([vectors, self.fresh.reshape(-1, self.size)])
        return replace(self, fresh_codes=merged, fresh=fresh[rows])

    def __len__(self) -> int:
        return len(self.trained) - 1

    @property
    def extent(self) -> int:
        """One more than the highest code that it has a vector for."""
        return max(len(self), int(self.fresh_codes[-1]) + 1 if len(self.fresh_codes) else 0)

    @property
    def size(self) -> int:
        return int(self.trained.shape[1])

    @property
    def unknown(self) -> Floats:
        return self.trained[-1]  # type: ignore[no-any-return]

    def take(self, codes: Codes) -> Floats:
        return _take(self.trained, self.fresh_codes, self.fresh, codes)

    def locate(self, codes: Codes) -> tuple[Floats, Codes]:
        """A table and each item's row in it. Whole data sets pass through here without a copy."""
        if len(self.fresh_codes):
            return frozen(self.take(codes)), np.arange(len(codes), dtype=np.int32)
        return self.trained, _rows(codes, len(self.trained))

    def dot(self, codes: Codes, vector: Floats) -> Floats:
        return _dot(self.trained, self.fresh_codes, self.fresh, codes, vector)

    def search(
        self, vector: Floats, eligible: Mask, count: int, *, everywhere: bool = False
    ) -> Codes:
        """The eligible items with the largest inner products, the largest first.

        Unless `everywhere`, it does not go past the leaders if many of them are eligible.
        """
        eligible = grown(eligible, self.extent)
        fresh = NO_CODES
        if len(self.fresh_codes):
            fresh = self.fresh_codes[_search(self.fresh, vector, eligible[self.fresh_codes], count)]
            eligible = eligible.copy()
            eligible[self.fresh_codes] = False
        leaders = self.leader_codes, self.leader_lengths, self.leaders
        found, is_exact = _search_leaders(*leaders, vector, eligible, count)
        if not (is_exact or len(self.leaders) == len(self)) and (
            everywhere or np.count_nonzero(eligible[self.leader_codes]) <= _CHOICE * count
        ):
            found = _search(self.trained[:-1], vector, eligible, count)
        if not len(fresh):
            return found
        found = np.concatenate([found, fresh])
        return found[np.argsort(-self.dot(found, vector), kind="stable")[:count]]


@kernel
def _search_leaders(
    codes: Codes, lengths: Floats, table: Floats, vector: Floats, eligible: Mask, count: int
) -> tuple[Codes, bool]:
    """No inner product exceeds the product of the two lengths, so it can stop at the first vector
    that is too short to win. Returns whether it did."""
    found, scores = np.empty(count + 1, np.int32), np.full(count + 1, -np.inf, np.float32)
    size, reach = 0, np.sqrt(dot(vector, vector))
    for row, code in enumerate(codes):
        if reach * lengths[row] <= scores[count - 1]:
            return found[:size], True
        score = np.float32(0)
        for k in range(len(vector)):
            score += table[row, k] * vector[k]
        if score > scores[count - 1] and eligible[code]:
            slot = size
            while slot and scores[slot - 1] < score:
                found[slot], scores[slot] = found[slot - 1], scores[slot - 1]
                slot -= 1
            found[slot], scores[slot], size = code, score, min(size + 1, count)
    return found[:size], False


def _search(table: Floats, vector: Floats, eligible: Mask, count: int) -> Codes:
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
    """The last row stands for any code that has none."""
    rows = np.empty(len(codes), np.int32)
    for place, code in enumerate(codes):
        rows[place] = code if 0 <= code < size else size - 1
    return rows


@kernel
def _dot(
    trained: Floats, fresh_codes: Codes, fresh: Floats, codes: Codes, vector: Floats
) -> Floats:
    rows, out = _take(trained, fresh_codes, fresh, codes), np.zeros(len(codes), np.float32)
    for row in range(len(rows)):
        for k in range(len(vector)):
            out[row] += rows[row, k] * vector[k]
    return out


@kernel
def _take(trained: Floats, fresh_codes: Codes, fresh: Floats, codes: Codes) -> Floats:
    out = np.empty((len(codes), trained.shape[1]), np.float32)
    for row, place in enumerate(_rows(codes, len(trained)).view(np.uint32)):
        for k in range(out.shape[1]):
            out[row, k] = trained[place, k]
    if len(fresh_codes):
        for row, place in enumerate(np.searchsorted(fresh_codes, codes)):
            if place < len(fresh_codes) and fresh_codes[place] == codes[row]:
                for k in range(out.shape[1]):
                    out[row, k] = fresh[place, k]
    return out
