"""A sorted index from keys to item codes that is cheap to change."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from core.arrays import NO_CODES, Array, Codes, Mask

Encoder = Callable[[Iterable[Any]], Array]
"""Turns values into keys: an array that NumPy can sort."""

BLOCK = 32_768
"""Each run of this many codes is sorted apart, so no change costs more as the catalogue grows."""
MAX_PENDING = 4_096
"""Changes wait until their block is read or has about this many, then are sorted in together."""


class _Block:
    def __init__(self, encode: Encoder) -> None:
        self.keys = encode(())
        self.codes: Codes = NO_CODES
        self.pending: dict[int, Sequence[Any]] = {}
        # Blocks fill side by side in a bulk write. This keeps them from all settling at once.
        self.patience = random.randint(MAX_PENDING // 2, MAX_PENDING)

    def settle(self, encode: Encoder) -> None:
        changed = np.fromiter(self.pending, np.int32)
        new_codes = np.repeat(changed, np.fromiter(map(len, self.pending.values()), np.int64))
        new_keys = encode(chain.from_iterable(self.pending.values()))
        order = new_keys.argsort()
        new_keys, new_codes = new_keys[order], new_codes[order]

        unchanged = np.ones(BLOCK, np.bool_)
        unchanged[changed % BLOCK] = False
        kept = unchanged.take(self.codes % BLOCK)
        keys, codes = (self.keys, self.codes) if kept.all() else (self.keys[kept], self.codes[kept])
        places = keys.searchsorted(new_keys)
        self.keys = np.insert(keys, places, new_keys)
        self.codes = np.insert(codes, places, new_codes)
        self.pending = {}


class Column:
    """An item has any number of keys. Memory follows the keys held, not the catalogue's size."""

    def __init__(self, encode: Encoder) -> None:
        self._encode = encode
        self._blocks: defaultdict[int, _Block] = defaultdict(lambda: _Block(encode))

    def put(self, code: int, values: Sequence[Any]) -> None:
        """Replace all of an item's values."""
        block = self._blocks[code // BLOCK]
        block.pending[code] = values
        if len(block.pending) >= block.patience:
            block.settle(self._encode)

    def mark_equal(self, mask: Mask, values: Iterable[Any]) -> None:
        """Set `mask` at the items that have any of the values."""
        wanted = np.sort(self._encode(values))
        for block in self._settled():
            starts = block.keys.searchsorted(wanted, "left")
            stops = block.keys.searchsorted(wanted, "right")
            for run in (starts < stops).nonzero()[0]:
                mask.put(block.codes[starts[run] : stops[run]], True)

    def mark_within(self, mask: Mask, bounds: Sequence[tuple[str, Any]]) -> None:
        """Set `mask` at the items that have a value within all bounds, such as `("$lt", 5)`."""
        limits = self._encode(value for _, value in bounds)
        for block in self._settled():
            start, stop = 0, len(block.keys)
            for (operator, _), limit in zip(bounds, limits, strict=True):
                side: Any = "right" if operator in ("$gt", "$lte") else "left"
                place = int(block.keys.searchsorted(limit, side))
                if operator in ("$gt", "$gte"):
                    start = max(start, place)
                else:
                    stop = min(stop, place)
            mask.put(block.codes[start:stop], True)

    def _settled(self) -> Iterator[_Block]:
        for block in self._blocks.values():
            if block.pending:
                block.settle(self._encode)
            yield block
