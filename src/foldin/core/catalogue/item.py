"""An item as the store holds it, and a compact list of them."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import msgspec
import numpy as np

from foldin.core.numeric.arrays import Array, grown


class Item(msgspec.Struct, frozen=True, array_like=True, gc=False):
    item_id: str
    first_seen: int
    attributes: dict[str, Any] = {}
    """The item's `Attributes`. msgspec cannot decode that type, as it has two kinds of list."""
    deleted: bool = False


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Item).decode


class PackedItems(Sequence[Item]):
    """A list of items kept as bytes, and unpacked when read.

    As objects, they and their embeddings would take several times the memory, and the garbage
    collector would have to walk them all.
    """

    def __init__(self) -> None:
        self._packed: Array = np.zeros(0, object)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Item]:
        return map(_unpack, self._packed[: self._size])

    @overload
    def __getitem__(self, code: int) -> Item: ...
    @overload
    def __getitem__(self, code: slice) -> list[Item]: ...
    def __getitem__(self, code: int | slice) -> Item | list[Item]:
        packed: Any = self._packed[: self._size][code]
        return list(map(_unpack, packed)) if isinstance(code, slice) else _unpack(packed)

    def __setitem__(self, code: int, item: Item) -> None:
        self._packed[code] = _pack(item)

    def pad(self, size: int, filler: Item) -> None:
        """Grow the list to at least `size`, with `filler` in the new places."""
        self._packed = grown(self._packed, size)
        self._packed[self._size : size].fill(_pack(filler))
        self._size = max(self._size, size)
