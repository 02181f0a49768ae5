"""The content head: what items are about, and what attributes say where there is no history."""

from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import NO_CODES, Array, Codes, Floats, Longs, frozen
from core.kernel import kernel
from core.model.codec import UNSAVED
from core.model.rows import Rows
from core.model.tokens import EQUALLY_RARE, TERM, TOKENS, TokenMap

NO_TERMS = Rows(np.zeros(1, np.int64), np.empty(0, TERM))
_NOBODY = Rows(np.zeros(1, np.int64), NO_CODES)


@dataclass(frozen=True, eq=False)
class ContentHead:
    """A map is None where training had too few attributes to learn it."""

    catalogue_version: int = 0
    """The descriptions are as of this version."""
    rarity: Floats = field(default_factory=lambda: EQUALLY_RARE)
    """By token. The last entry stands for all further tokens."""
    trained: Rows = NO_TERMS
    """By code, each item's weighted terms."""
    by_token: Rows = _NOBODY
    """The items that have each token."""
    to_picking: TokenMap | None = None
    to_rating: TokenMap | None = None
    """From an item's terms to the vectors that it starts from."""
    from_tags: TokenMap | None = None
    from_user_attributes: TokenMap | None = None
    """To the picking vector that a user starts from."""
    fresh_codes: Codes = field(default_factory=lambda: NO_CODES, metadata=UNSAVED)
    """Sorted: the items that were described, or changed, after training."""
    fresh: Rows = field(default=NO_TERMS, metadata=UNSAVED)

    @property
    def is_empty(self) -> bool:
        return not len(self.trained.entries) and not len(self.fresh.entries)

    def with_fresh(self, codes: Codes, terms: Rows, catalogue_version: int) -> "ContentHead":
        merged, rows = np.unique(np.concatenate([codes, self.fresh_codes]), return_index=True)
        fresh = terms.followed_by(self.fresh).take(rows)
        return replace(self, catalogue_version=catalogue_version, fresh_codes=merged, fresh=fresh)

    def terms_of(self, items: Codes) -> Rows:
        return Rows(*_terms_of(self._tables(), items))

    def holders(self, items: Codes, tokens: Codes) -> Rows:
        """For each item, the places in `tokens` of those that it has."""
        terms, places = self.terms_of(items), np.full(TOKENS, -1, np.int32)
        places[tokens] = np.arange(len(tokens))
        found = places[terms.entries["token"]]
        return Rows(terms.offsets, found).keeping(found >= 0)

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

    def _tables(self) -> "_Tables":
        trained, fresh = self.trained, self.fresh
        return (
            frozen(trained.offsets),
            frozen(trained.entries),
            self.fresh_codes,
            frozen(fresh.offsets),
            frozen(fresh.entries),
        )


_Tables = tuple[Longs, Array, Codes, Longs, Array]


@kernel
def _terms(tables: _Tables, item: int) -> Array:
    offsets, terms, fresh_codes, fresh_offsets, fresh_terms = tables
    row = np.searchsorted(fresh_codes, item)
    if row < len(fresh_codes) and fresh_codes[row] == item:
        return fresh_terms[fresh_offsets[row] : fresh_offsets[row + 1]]
    return terms[offsets[item] : offsets[item + 1]] if 0 <= item < len(offsets) - 1 else terms[:0]


@kernel
def _terms_of(tables: _Tables, items: Codes) -> tuple[Longs, Array]:
    offsets = np.zeros(len(items) + 1, np.int64)
    for row, item in enumerate(items):
        offsets[row + 1] = offsets[row] + len(_terms(tables, item))
    out = np.empty(offsets[-1], TERM)
    for row, item in enumerate(items):
        for place, term in enumerate(_terms(tables, item)):
            out[offsets[row] + place] = term
    return offsets, out


@kernel
def _mix(tables: _Tables, items: Codes, strengths: Floats) -> Floats:
    mix = np.zeros(TOKENS, np.float32)
    for row, item in enumerate(items):
        if strengths[row] != 0:
            for term in _terms(tables, item):
                mix[term.token] += strengths[row] * term.weight
    return mix


@kernel
def _match(tables: _Tables, items: Codes, mix: Floats) -> Floats:
    out = np.zeros(len(items), np.float32)
    for row, item in enumerate(items):
        for term in _terms(tables, item):
            out[row] += mix[term.token] * term.weight
    return out
