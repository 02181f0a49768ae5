"""A sorted index from keys to item codes that is cheap to change.

Like an LSM tree, each block of codes has three levels: unsorted pending changes, a small sorted run
of recent ones, and a large sorted run of the rest.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Longs, Mask
from foldin.core.numeric.kernel import kernel

type Encoder = Callable[[Iterable[Any]], Array]
"""Turns values into keys: an array that NumPy can sort."""
type _Spans = tuple[Longs, Longs]
"""The starts and the stops of some stretches of sorted keys."""

BLOCK = 32_768
"""The codes in a block: a power of two.

Blocks are sorted separately, so the cost of a change does not grow with the catalogue.
"""
MAX_PENDING = 512
"""Pending changes are sorted into the recent run at this many, or when their block is read."""
MAX_RECENT = 8_192
"""About how many changes the recent run holds. It spares a read from sorting the whole block."""


class _SortedRun(NamedTuple):
    """Keys in order, each with its item's code."""

    keys: Array
    codes: Codes

    def replacing(self, changed: Codes, new: _SortedRun) -> _SortedRun:
        """A run without the `changed` items' entries, and with `new` merged in."""
        kept = _not_among(self.codes, changed)
        keys, codes = self if kept.all() else (self.keys[kept], self.codes[kept])
        places = keys.searchsorted(new.keys)
        return _SortedRun(np.insert(keys, places, new.keys), np.insert(codes, places, new.codes))


def _not_among(codes: Codes, others: Codes) -> Mask:
    """Which of `codes` are not in `others`. All must be of one block."""
    absent = np.ones(BLOCK, np.bool_)
    absent[others & (BLOCK - 1)] = False
    return absent.take(codes & (BLOCK - 1))


class _IndexBlock:
    def __init__(self, encode: Encoder) -> None:
        self._encode = encode
        self.older = self.recent = self._empty = _SortedRun(encode(()), NO_CODES)
        self.changed: Codes = NO_CODES
        """The items whose entries in `older` are out of date, and replaced by `recent`."""
        self.pending: dict[int, Sequence[Any]] = {}
        # Blocks fill side by side in a bulk write. Jitter keeps them from all compacting at once.
        self.compact_at = random.randint(MAX_RECENT // 2, MAX_RECENT)

    def sort_pending(self) -> None:
        """Merge the pending changes into the recent run."""
        changed = np.fromiter(self.pending, np.int32)
        codes = np.repeat(changed, np.fromiter(map(len, self.pending.values()), np.int64))
        keys = self._encode(chain.from_iterable(self.pending.values()))
        order = keys.argsort()
        self.recent = self.recent.replacing(changed, _SortedRun(keys[order], codes[order]))
        self.changed = np.append(self.changed, changed[_not_among(changed, self.changed)])
        self.pending = {}

    def compact(self) -> None:
        """Merge the recent run into the older one."""
        self.older = self.older.replacing(self.changed, self.recent)
        self.recent, self.changed = self._empty, NO_CODES


class SortedIndex:
    """Finds items by key or by range of keys. An item may have any number of keys.

    Memory grows with the keys held, not with the catalogue. The `mark_` methods need a mask that is
    all false.
    """

    def __init__(self, encode: Encoder) -> None:
        self._encode = encode
        self._blocks: defaultdict[int, _IndexBlock] = defaultdict(lambda: _IndexBlock(encode))

    def put(self, code: int, values: Sequence[Any]) -> None:
        """Replace all of an item's values."""
        block = self._blocks[code // BLOCK]
        block.pending[code] = values
        if len(block.pending) >= MAX_PENDING:
            block.sort_pending()
        if len(block.changed) >= block.compact_at:
            block.compact()

    def mark_equal(self, mask: Mask, values: Iterable[Any]) -> None:
        """Set `mask` at the items that have any of the values."""
        wanted = np.sort(self._encode(values))

        def find(keys: Array) -> _Spans:
            return keys.searchsorted(wanted), keys.searchsorted(wanted, "right")

        self._mark(mask, find)

    def mark_within(self, mask: Mask, bounds: Sequence[tuple[str, Any]]) -> None:
        """Set `mask` at the items that have a value within all bounds, such as `("$lt", 5)`."""
        limits = self._encode(value for _, value in bounds)

        def find(keys: Array) -> _Spans:
            start, stop = 0, len(keys)
            for (operator, _), limit in zip(bounds, limits, strict=True):
                side: Any = "right" if operator in ("$gt", "$lte") else "left"
                place = int(keys.searchsorted(limit, side))
                if operator in ("$gt", "$gte"):
                    start = max(start, place)
                else:
                    stop = min(stop, place)
            return np.array([start]), np.array([stop])

        self._mark(mask, find)

    def _mark(self, mask: Mask, find: Callable[[Array], _Spans]) -> None:
        for block in self._blocks.values():
            if block.pending:
                block.sort_pending()
            if len(block.older.codes):
                _mark_spans(mask, block.older.codes, *find(block.older.keys))
            if len(block.changed):
                mask[block.changed.astype(np.intp)] = False  # twice as fast as with the codes
                _mark_spans(mask, block.recent.codes, *find(block.recent.keys))


@kernel
def _mark_spans(mask: Mask, codes: Codes, starts: Longs, stops: Longs) -> None:
    """Set `mask` at `codes[start:stop]`, for each span."""
    for span in range(len(starts)):
        for place in range(np.uint64(starts[span]), np.uint64(stops[span])):
            mask[np.uint32(codes[place])] = True
