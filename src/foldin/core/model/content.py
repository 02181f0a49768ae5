"""Content-based matching: items as TF-IDF vectors of their attributes."""

from dataclasses import dataclass, field, replace

import numpy as np

from foldin.core.model.codec import UNSAVED
from foldin.core.model.component import Component
from foldin.core.model.tokens import HASHED, TERM, TOKENS, UNIFORM_IDF
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows, joined_rows

NO_TERMS = Rows(np.zeros(1, np.int64), np.empty(0, TERM))
_NO_ITEMS = Rows(np.zeros(1, np.int64), NO_CODES)


@dataclass(frozen=True, eq=False)
class Content(Component):
    """Each item's terms, as a sparse vector of length 1 over the tokens."""

    name = "content"

    catalogue_version: int = 0
    """The terms are as of this version of the catalogue."""
    idf: Floats = field(default_factory=lambda: UNIFORM_IDF)
    """Each token's inverse document frequency. The last entry stands for all further tokens."""
    trained: Rows = NO_TERMS
    """By code, each item's weighted terms."""
    by_token: Rows = _NO_ITEMS
    """The inverted index: the items that have each token, in order."""
    weights_by_token: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """The weight of each entry of `by_token`, for the hashed tokens. Computed if not given."""
    new_codes: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """The items whose attributes were added or changed after training, sorted."""
    new: Rows = field(default=NO_TERMS, metadata=UNSAVED)
    new_rows: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """By code, an item's row in `new`, or -1."""

    def __post_init__(self) -> None:
        if len(self.by_token) and len(self.weights_by_token) < self.by_token.offsets[HASHED]:
            weights = _by_token(frozen(self.trained.entries), self.by_token.offsets.copy())
            object.__setattr__(self, "weights_by_token", weights)

    @property
    def is_empty(self) -> bool:
        return not len(self.trained.entries) and not len(self.new.entries)

    def with_new(self, codes: Codes, terms: Rows, catalogue_version: int) -> Content:
        """A copy in which these items have these terms."""
        merged, rows = np.unique(np.concatenate([codes, self.new_codes]), return_index=True)
        new = joined_rows([terms, self.new]).take(rows)
        new_rows = np.full(merged.max(initial=-1) + 1, -1, np.int32)
        new_rows[merged] = np.arange(len(merged))
        return replace(
            self,
            catalogue_version=catalogue_version,
            new_codes=merged,
            new=new,
            new_rows=new_rows,
        )

    def terms_of(self, items: Codes) -> Rows:
        return Rows(*_terms_of(self._tables(), items))

    def matching_tokens(self, items: Codes, tokens: Codes) -> Rows:
        """For each item, the places in `tokens` of those that it has."""
        places = np.full(TOKENS, -1, np.int32)
        places[tokens] = np.arange(len(tokens))
        return Rows(*_matching_tokens(self._tables(), items, places))

    def items_with(self, tokens: Codes) -> tuple[Codes, Codes]:
        """All items that have any of the tokens, and the place in `tokens` of each match."""
        trained = self.by_token.take(tokens if len(self.by_token) else NO_CODES)
        trained = trained.keeping(~np.isin(trained.entries, self.new_codes))
        new = self.matching_tokens(self.new_codes, tokens)
        items = np.concatenate([trained.entries, self.new_codes[new.owners()]])
        return items, np.concatenate([trained.owners(), new.entries])

    def weighted_sum(self, items: Codes, strengths: Floats) -> Floats:
        """The sum of the items' vectors, each times its strength, as a dense query."""
        return _weighted_sum(self._tables(), items, strengths)

    def match(self, items: Codes, query: Floats) -> Floats:
        """Each item's inner product with a dense query."""
        return _match(self._tables(), items, query)

    def match_all(self, query: Floats) -> Floats:
        """`match` for all items, through the inverted index. The query must have no embedding."""
        found = np.zeros(max(len(self.trained), len(self.new_rows)), np.float32)
        offsets, items = frozen(self.by_token.offsets), frozen(self.by_token.entries)
        _add_matches(offsets, items, frozen(self.weights_by_token), query, found)
        found[self.new_codes] = self.match(self.new_codes, query)
        return found

    def _tables(self) -> _Tables:
        trained, new = self.trained, self.new
        return (
            frozen(trained.offsets),
            frozen(trained.entries),
            self.new_rows,
            frozen(new.offsets),
            frozen(new.entries),
        )


_Tables = tuple[Longs, Array, Codes, Longs, Array]


@kernel
def _spans(tables: _Tables, items: Codes) -> list[tuple[bool, np.uint64, np.uint64]]:
    """For each item: whether its terms are in the table of new items, and their start and end.

    A slice would cost more to make than to read, and unsigned indices spare a check each.
    """
    offsets, _, new_rows, new_offsets, _ = tables
    spans = [(False, np.uint64(0), np.uint64(0))] * len(items)
    for row, item in enumerate(items):
        new = new_rows[item] if 0 <= item < len(new_rows) else -1
        if new >= 0:
            spans[row] = True, np.uint64(new_offsets[new]), np.uint64(new_offsets[new + 1])
        elif 0 <= item < len(offsets) - 1:
            spans[row] = False, np.uint64(offsets[item]), np.uint64(offsets[item + 1])
    return spans


@kernel
def _terms_of(tables: _Tables, items: Codes) -> tuple[Longs, Array]:
    _, trained, _, _, new = tables
    spans, offsets = _spans(tables, items), np.zeros(len(items) + 1, np.int64)
    for row, (_, start, stop) in enumerate(spans):
        offsets[row + 1] = offsets[row] + np.int64(stop - start)
    out = np.empty(offsets[-1], TERM)
    for row, (is_new, start, stop) in enumerate(spans):
        for count, place in enumerate(range(start, stop)):
            out[offsets[row] + count] = new[place] if is_new else trained[place]
    return offsets, out


@kernel
def _matching_tokens(tables: _Tables, items: Codes, places: Codes) -> tuple[Longs, Codes]:
    _, trained, _, _, new = tables
    offsets, found = np.zeros(len(items) + 1, np.int64), []
    for row, (is_new, start, stop) in enumerate(_spans(tables, items)):
        for place in range(start, stop):
            term = new[place] if is_new else trained[place]
            if places[term.token] >= 0:
                found.append(places[term.token])
        offsets[row + 1] = len(found)
    return offsets, np.array(found, np.int32)


@kernel
def _weighted_sum(tables: _Tables, items: Codes, strengths: Floats) -> Floats:
    _, trained, _, _, new = tables
    query = np.zeros(TOKENS, np.float32)
    for row, (is_new, start, stop) in enumerate(_spans(tables, items)):
        if strengths[row] != 0:
            for place in range(start, stop):
                term = new[place] if is_new else trained[place]
                query[term.token] += strengths[row] * term.weight
    return query


@kernel
def _match(tables: _Tables, items: Codes, query: Floats) -> Floats:
    _, trained, _, _, new = tables
    out = np.zeros(len(items), np.float32)
    for row, (is_new, start, stop) in enumerate(_spans(tables, items)):
        for place in range(start, stop):
            term = new[place] if is_new else trained[place]
            out[row] += query[np.uint32(term.token)] * term.weight
    return out


@kernel
def _by_token(terms: Array, next_places: Longs) -> Floats:
    weights = np.empty(next_places[HASHED], np.float32)
    for term in terms:
        if term.token < HASHED:
            weights[next_places[term.token]] = term.weight
            next_places[term.token] += 1
    return weights


@kernel
def _add_matches(offsets: Longs, items: Codes, weights: Floats, query: Floats, out: Floats) -> None:
    for token in range(min(len(offsets) - 1, HASHED)):
        if query[token] != 0:
            for place in range(np.uint64(offsets[token]), np.uint64(offsets[token + 1])):
                out[np.uint32(items[place])] += query[token] * weights[place]
