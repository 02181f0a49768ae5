"""Attributes as weighted tokens. Tokens are hashed, so new words need no vocabulary."""

import re
import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from foldin.core.data.attributes import MAX_EMBEDDING_LENGTH, TIMES, Attributes, Value
from foldin.core.numeric.arrays import Array, Codes, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows

TERM = np.dtype([("token", "<i4"), ("weight", "<f4")])
HASHED = 1 << 16
TOKENS = HASHED + MAX_EMBEDDING_LENGTH
"""After the hashed tokens comes one for each place in an embedding."""
UNIFORM_IDF = np.ones(1, np.float32)

_NOT_CONTENT = {"available", "embedding", *TIMES}
_LONGEST_LABEL = 60  # characters; longer text is prose
_MAX_WORDS = 100
_WORD = re.compile(r"\w{2,}")


def tokenise(described: Iterable[Attributes]) -> Rows:
    """Turn each set of attributes into a row of terms. Each attribute has the same total weight."""
    # NumPy would hold the interpreter for as long as it took to convert a list of them.
    tokens, weights, offsets = array("i"), array("f"), array("q", [0])
    for attributes in described:
        for name, value in attributes.items():
            if name not in _NOT_CONTENT and (labels := _labels(name, value)):
                tokens.fromlist([zlib.crc32(label.encode()) % HASHED for label in labels])
                weights.fromlist([len(labels) ** -0.5] * len(labels))
        if isinstance(embedding := attributes.get("embedding"), list):
            tokens.extend(range(HASHED, HASHED + len(embedding)))
            weights.extend(map(float, embedding))
        offsets.append(len(tokens))
    terms = np.empty(len(tokens), TERM)
    terms["token"], terms["weight"] = tokens, weights
    return Rows(np.array(offsets, np.int64), terms)


def _labels(name: str, value: Value) -> list[str]:
    """The tokens of one attribute, before hashing: words for prose, and else name=value."""
    if isinstance(value, str) and (name == "title" or len(value) > _LONGEST_LABEL):
        words = list(dict.fromkeys(_WORD.findall(value.casefold())))[:_MAX_WORDS]
        decades = [word[:3] + "_" for word in words if len(word) == 4 and word.isdecimal()]
        return words + decades
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Near numbers share their rounder forms, whether they are prices, ages or years.
        return [f"{name}~{digits}~{value:.{digits}g}" for digits in (1, 2, 3)]
    values = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(f"{name}={each}".casefold() for each in values))


def weighted(rows: Rows, idf: Floats) -> Rows:
    """Weight terms by IDF, and scale each row to length 1. An embedding makes up half of a row."""
    tokens, owners = rows.entries["token"], rows.owners()
    weights = rows.entries["weight"] * idf.take(tokens, mode="clip").astype(float)
    for groups in (2 * owners + (tokens >= HASHED), owners):
        weights /= np.sqrt(np.bincount(groups, weights**2) + 1e-300)[groups]
    terms = rows.entries.copy()
    terms["weight"] = weights
    return Rows(rows.offsets, terms)


@dataclass(frozen=True, eq=False)
class TokenMap:
    """A linear map from rows of terms to vectors."""

    tokens: Codes
    """Sorted: those that it knows."""
    vectors: Floats

    def apply(self, rows: Rows) -> Floats:
        """For each row, the sum of its tokens' vectors times their weights."""
        arrays = self.tokens, self.vectors, rows.offsets, rows.entries
        return _apply(*(frozen(np.ascontiguousarray(each)) for each in arrays))


@kernel
def _apply(tokens: Codes, vectors: Floats, offsets: Longs, terms: Array) -> Floats:
    out = np.zeros((len(offsets) - 1, vectors.shape[1]), np.float32)
    for row in range(len(out)):
        for term in terms[offsets[row] : offsets[row + 1]]:
            place = np.searchsorted(tokens, term.token)
            if place < len(tokens) and tokens[place] == term.token:
                for k in range(out.shape[1]):
                    out[row, k] += term.weight * vectors[place, k]
    return out
