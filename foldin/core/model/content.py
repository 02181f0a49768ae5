"""The content head: what items are about, and what attributes say where there is no history."""

from dataclasses import dataclass, field, replace

import numpy as np

from foldin.core.model.codec import UNSAVED
from foldin.core.model.tokens import HASHED, TERM, TOKENS, UNIFORM_IDF, TokenMap
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Floats, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows

NO_TERMS = Rows(np.zeros(1, np.int64), np.empty(0, TERM))
_NOBODY = Rows(np.zeros(1, np.int64), NO_CODES)


@dataclass(frozen=True, eq=False)
class Content:
    """A map is None where training had too few attributes to learn it."""

    catalogue_version: int = 0
    """The descriptions are as of this version."""
    idf: Floats = field(default_factory=lambda: UNIFORM_IDF)
    """By token. The last entry stands for all further tokens."""
    trained: Rows = NO_TERMS
    """By code, each item's weighted terms."""
    by_token: Rows = _NOBODY
    """The items that have each token, in order."""
    weights_by_token: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    """Beside `by_token`'s entries, as far as the tokens are hashed ones. Filled in if not given."""
    to_picking: TokenMap | None = None
    to_rating: TokenMap | None = None
    """From an item's terms to the vectors that it starts from."""
    from_tags: TokenMap | None = None
    from_user_attributes: TokenMap | None = None
    """To the picking vector that a user starts from."""
    fresh_codes: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """Sorted: the items that were described, or changed, after training."""
    fresh: Rows = field(default=NO_TERMS, metadata=UNSAVED)
    fresh_rows: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """By code, an item's row in `fresh`, or -1."""

    def __post_init__(self) -> None:
        if len(self.by_token) and len(self.weights_by_token) < self.by_token.offsets[HASHED]:
            weights = _by_token(frozen(self.trained.entries), self.by_token.offsets.copy())
            object.__setattr__(self, "weights_by_token", weights)

    @property
    def is_empty(self) -> bool:
        return not len(self.trained.entries) and not len(self.fresh.entries)

    def with_fresh(self, codes: Codes, terms: Rows, catalogue_version: int) -> Content:
        merged, rows = np.unique(np.concatenate([codes, self.fresh_codes]), return_index=True)
        fresh = terms.followed_by(self.fresh).take(rows)
        fresh_rows = np.full(merged.max(initial=-1) + 1, -1, np.int32)
        fresh_rows[merged] = np.arange(len(merged))
        return replace(
            self,
            catalogue_version=catalogue_version,
            fresh_codes=merged,
            fresh=fresh,
            fresh_rows=fresh_rows,
        )

    def terms_of(self, items: Codes) -> Rows:
        return Rows(*_terms_of(self._tables(), items))

    def holders(self, items: Codes, tokens: Codes) -> Rows:
        """For each item, the places in `tokens` of those that it has."""
        places = np.full(TOKENS, -1, np.int32)
        places[tokens] = np.arange(len(tokens))
        return Rows(*_holders(self._tables(), items, places))

    def all_holders(self, tokens: Codes) -> tuple[Codes, Codes]:
        """Pairs of an item and the place in `tokens` of one that it has."""
        trained = self.by_token.take(tokens if len(self.by_token) else NO_CODES)
        trained = trained.keeping(~np.isin(trained.entries, self.fresh_codes))
        fresh = self.holders(self.fresh_codes, tokens)
        items = np.concatenate([trained.entries, self.fresh_codes[fresh.owners()]])
        return items, np.concatenate([trained.owners(), fresh.entries])

    def mix(self, items: Codes, strengths: Floats) -> Floats:
        """By token, the sum of the items' terms."""
        return _mix(self._tables(), items, strengths)

    def match(self, items: Codes, mix: Floats) -> Floats:
        """Each item's inner product with a mix."""
        return _match(self._tables(), items, mix)

    def match_all(self, mix: Floats) -> Floats:
        """`match` by code, for a mix that has no embedding.

        It reads only the terms that the mix shares, which are a few in a hundred.
        """
        found = np.zeros(max(len(self.trained), len(self.fresh_rows)), np.float32)
        offsets, items = frozen(self.by_token.offsets), frozen(self.by_token.entries)
        _add_matches(offsets, items, frozen(self.weights_by_token), mix, found)
        found[self.fresh_codes] = self.match(self.fresh_codes, mix)
        return found

    def _tables(self) -> _Tables:
        trained, fresh = self.trained, self.fresh
        return (
            frozen(trained.offsets),
            frozen(trained.entries),
            self.fresh_rows,
            frozen(fresh.offsets),
            frozen(fresh.entries),
        )


_Tables = tuple[Longs, Array, Codes, Longs, Array]


@kernel
def _spans(tables: _Tables, items: Codes) -> list[tuple[bool, np.uint64, np.uint64]]:
    """For each item, whether its terms are among the fresh ones, and where. A slice of them would
    cost more to make than to read, and unsigned places spare a check each."""
    offsets, _, fresh_rows, fresh_offsets, _ = tables
    spans = [(False, np.uint64(0), np.uint64(0))] * len(items)
    for row, item in enumerate(items):
        fresh = fresh_rows[item] if 0 <= item < len(fresh_rows) else -1
        if fresh >= 0:
            spans[row] = True, np.uint64(fresh_offsets[fresh]), np.uint64(fresh_offsets[fresh + 1])
        elif 0 <= item < len(offsets) - 1:
            spans[row] = False, np.uint64(offsets[item]), np.uint64(offsets[item + 1])
    return spans


@kernel
def _terms_of(tables: _Tables, items: Codes) -> tuple[Longs, Array]:
    _, trained, _, _, fresh = tables
    spans, offsets = _spans(tables, items), np.zeros(len(items) + 1, np.int64)
    for row, (_, start, stop) in enumerate(spans):
        offsets[row + 1] = offsets[row] + np.int64(stop - start)
    out = np.empty(offsets[-1], TERM)
    for row, (is_fresh, start, stop) in enumerate(spans):
        for count, place in enumerate(range(start, stop)):
            out[offsets[row] + count] = fresh[place] if is_fresh else trained[place]
    return offsets, out


@kernel
def _holders(tables: _Tables, items: Codes, places: Codes) -> tuple[Longs, Codes]:
    _, trained, _, _, fresh = tables
    offsets, found = np.zeros(len(items) + 1, np.int64), []
    for row, (is_fresh, start, stop) in enumerate(_spans(tables, items)):
        for place in range(start, stop):
            term = fresh[place] if is_fresh else trained[place]
            if places[term.token] >= 0:
                found.append(places[term.token])
        offsets[row + 1] = len(found)
    return offsets, np.array(found, np.int32)


@kernel
def _mix(tables: _Tables, items: Codes, strengths: Floats) -> Floats:
    _, trained, _, _, fresh = tables
    mix = np.zeros(TOKENS, np.float32)
    for row, (is_fresh, start, stop) in enumerate(_spans(tables, items)):
        if strengths[row] != 0:
            for place in range(start, stop):
                term = fresh[place] if is_fresh else trained[place]
                mix[term.token] += strengths[row] * term.weight
    return mix


@kernel
def _match(tables: _Tables, items: Codes, mix: Floats) -> Floats:
    _, trained, _, _, fresh = tables
    out = np.zeros(len(items), np.float32)
    for row, (is_fresh, start, stop) in enumerate(_spans(tables, items)):
        for place in range(start, stop):
            term = fresh[place] if is_fresh else trained[place]
            out[row] += mix[np.uint32(term.token)] * term.weight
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
def _add_matches(offsets: Longs, items: Codes, weights: Floats, mix: Floats, out: Floats) -> None:
    for token in range(min(len(offsets) - 1, HASHED)):
        if mix[token] != 0:
            for place in range(np.uint64(offsets[token]), np.uint64(offsets[token + 1])):
                out[np.uint32(items[place])] += mix[token] * weights[place]
