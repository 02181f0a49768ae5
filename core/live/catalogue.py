"""The items: the one map between ids and codes, their attributes, and which may be listed."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from core.arrays import Codes, Longs, Mask, grown
from core.attributes import Attributes

UNKNOWN = -1
"""The code of an id that the catalogue does not hold."""


class Item(msgspec.Struct, frozen=True, array_like=True, gc=False):
    item_id: str
    first_seen: int
    attributes: Attributes = {}
    deleted: bool = False


class Catalogue:
    """A copy of the store's items as of `version`. An item's code is its place in `items`."""

    def __init__(self) -> None:
        self.version = 0
        self.items: list[Item] = []
        self.codes: dict[str, int] = {}
        self._listed: Mask = np.zeros(0, np.bool_)
        self._created_at: Longs = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.items)

    def update(self, changed: Sequence[tuple[int, Item]], version: int) -> None:
        # Items come in the order of their last change, so a code can arrive before a lower one.
        size = max((code + 1 for code, _ in changed), default=0)
        self.items.extend([_AWAITED] * (size - len(self.items)))
        self._listed = grown(self._listed, size)
        self._created_at = grown(self._created_at, size)
        for code, item in changed:
            self.items[code] = item
            self.codes[item.item_id] = code
            self._listed[code] = not item.deleted and item.attributes.get("available") is not False
            self._created_at[code] = item.first_seen
        self.version = version

    def encode(self, item_ids: Iterable[str]) -> Codes:
        return np.array([self.codes.get(item_id, UNKNOWN) for item_id in item_ids], np.int32)

    def decode(self, codes: Codes) -> list[str]:
        return [self.items[code].item_id for code in codes.tolist()]

    def listable(self) -> Mask:
        """By code, whether an item may be in a list right now. Callers must not change it."""
        return self._listed[: len(self)]

    def created_at(self) -> Longs:
        return self._created_at[: len(self)]


_AWAITED = Item("", 0, deleted=True)
