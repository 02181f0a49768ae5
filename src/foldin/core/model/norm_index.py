"""Maximum inner product search over vectors sorted by their norms."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import dot
from foldin.core.numeric.top_k import insert_ranked

_SIZE = 32_768


@dataclass(frozen=True, eq=False)
class NormIndex:
    """A copy of the longest vectors of a table, the longest first. They win nearly every search.

    Since q·y ≤ |q| |y|, a search can stop at the first vector that is too short to enter the top.
    """

    codes: Codes
    norms: Floats
    vectors: Floats

    @classmethod
    def of(cls, table: Floats) -> Self:
        norms = np.sqrt(np.einsum("ij,ij->i", table, table))
        codes = np.argsort(-norms, kind="stable")[:_SIZE].astype(np.int32)
        return cls(frozen(codes), frozen(norms[codes]), frozen(table[codes]))

    def search(self, query: Floats, eligible: Mask, count: int) -> tuple[Codes, bool]:
        """The best eligible codes, best first, and whether no shorter vector can beat them."""
        return _search(self.codes, self.norms, self.vectors, query, eligible, count)


NO_INDEX = NormIndex(
    frozen(NO_CODES), frozen(np.empty(0, np.float32)), frozen(np.empty((0, 0), np.float32))
)


@kernel
def _search(
    codes: Codes, norms: Floats, vectors: Floats, query: Floats, eligible: Mask, count: int
) -> tuple[Codes, bool]:
    rows, scores = np.empty(count, np.int32), np.full(count, -np.inf, np.float32)
    size, query_norm, threshold = 0, np.sqrt(dot(query, query)), np.float32(-np.inf)
    for row in range(len(codes)):
        if query_norm * norms[row] <= threshold:
            return codes[rows[:size]], True
        score = dot(vectors[row], query)
        if score > threshold and eligible[codes[row]]:
            size = insert_ranked(rows, scores, size, row, score)
            threshold = scores[-1]
    return codes[rows[:size]], False
