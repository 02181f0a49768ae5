"""The items: the one map between ids and codes, their attributes, and which may be listed."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from datetime import timedelta

import numpy as np

from core.arrays import NO_CODES, Codes, Longs, Mask, frozen, grown
from core.durations import microseconds
from core.live.attribute_index import AttributeIndex, Fields, fields_of
from core.live.filter import And, Filter, Not, OneOf, Or
from core.live.item import Item as Item
from core.live.item import PackedItems
from core.live.titles import TitleIndex
from core.records import now, parse_time

UNKNOWN = -1
"""The code of an id that the catalogue does not hold."""

_NEVER = 2**63 - 1
_CACHED_MASKS = 32
_AWAITED = Item("", 0, deleted=True)


class Catalogue:
    """A copy of the store's items as of `version`. An item's code is its place in `items`.

    `listable`, `matching` and `search` finish work that `update` put off, so threads that share
    a catalogue call all four under one lock.
    """

    def __init__(self, item_lifetime: timedelta | None = None) -> None:
        self.version = 0
        self.items = PackedItems()
        self.codes: dict[str, int] = {}
        self._ids: list[str] = []
        self._lifetime = None if item_lifetime is None else microseconds(item_lifetime)
        self._present: Mask = np.zeros(0, np.bool_)
        self._listed: Mask = np.zeros(0, np.bool_)
        self._created_at: Longs = np.zeros(0, np.int64)
        self._expires_at: Longs = np.zeros(0, np.int64)
        self._changed_at: Longs = np.zeros(0, np.int64)
        self._next_expiry = _NEVER
        self._attributes = AttributeIndex()
        self._titles = TitleIndex()
        self._masks: OrderedDict[Filter, Mask] = OrderedDict()

    def __len__(self) -> int:
        return len(self._ids)

    def update(self, changed: Sequence[tuple[int, Item]], version: int) -> None:
        # Items come in the order of their last change, so a code can arrive before a lower one.
        self._reserve(max((code + 1 for code, _ in changed), default=0))
        for code, item in changed:
            self._put(code, item)
            self._changed_at[code] = version
        self._masks.clear()
        self.version = version

    def encode(self, item_ids: Iterable[str]) -> Codes:
        return np.array([self.codes.get(item_id, UNKNOWN) for item_id in item_ids], np.int32)

    def decode(self, codes: Codes) -> list[str]:
        return [self._ids[code] for code in codes.tolist()]

    def listable(self) -> Mask:
        """By code, whether an item may be in a list right now. Callers must not change it."""
        if self._next_expiry <= (moment := now()):
            self._listed &= self._expires_at > moment
            self._next_expiry = int(self._expires_at.min(where=self._listed, initial=_NEVER))
        return self._listed[: len(self)]

    def created_at(self) -> Longs:
        return self._created_at[: len(self)]

    def changed_since(self, version: int) -> Codes:
        """The items that changed, or were deleted, since the catalogue was at `version`."""
        if version >= self.version:
            return NO_CODES
        return np.flatnonzero(self._changed_at > version).astype(np.int32)

    def matching(self, where: Filter) -> Mask:
        """By code, whether an item meets the filter. A deleted item meets none."""
        mask = self._masks.pop(where, None)
        if mask is None:
            mask = frozen(self._evaluate(where))
        self._masks[where] = mask
        if len(self._masks) > _CACHED_MASKS:
            self._masks.popitem(last=False)
        return mask

    def search(self, text: str, limit: int) -> Codes:
        """The item with this very id, then those whose titles match, best first."""
        found = self._titles.search(text, limit)
        code = self.codes.get(text)
        if code is None or not self._present[code]:
            return found
        return np.insert(found[found != code], 0, code)[:limit]

    def _reserve(self, size: int) -> None:
        self._present = grown(self._present, size)
        self._listed = grown(self._listed, size)
        self._created_at = grown(self._created_at, size)
        self._expires_at = grown(self._expires_at, size)
        self._changed_at = grown(self._changed_at, size)
        self.items.pad(size, _AWAITED)
        self._ids.extend([_AWAITED.item_id] * (size - len(self)))

    def _put(self, code: int, item: Item) -> None:
        old = self.items[code] if self._ids[code] else _AWAITED
        created_at, expires_at = times = self._times(item)
        old_fields = {} if old.deleted else _fields(old, *self._times(old))
        self._attributes.replace(code, old_fields, {} if item.deleted else _fields(item, *times))
        if (title := _title(item)) != _title(old):
            self._titles.put(code, title)

        self.items[code] = item
        if old is _AWAITED:
            self._ids[code] = item.item_id
            self.codes[item.item_id] = code
        self._present[code] = not item.deleted
        self._listed[code] = not item.deleted and item.attributes.get("available", True)
        self._created_at[code] = created_at
        self._expires_at[code] = expires_at
        self._next_expiry = min(self._next_expiry, expires_at)

    def _times(self, item: Item) -> tuple[int, int]:
        """When the item was created, and when it expires."""
        given = item.attributes
        created_at = parse_time(given["created_at"]) if "created_at" in given else item.first_seen
        if "expires_at" in given:
            return created_at, parse_time(given["expires_at"])
        return created_at, _NEVER if self._lifetime is None else created_at + self._lifetime

    def _evaluate(self, where: Filter) -> Mask:
        present = self._present[: len(self)]
        if isinstance(where, Not):
            return present & ~self._evaluate(where.part)
        if isinstance(where, And):
            mask = present.copy()
            for part in where.parts:
                mask &= self._evaluate(part)
            return mask
        mask = np.zeros(len(self), np.bool_)
        if isinstance(where, Or):
            for part in where.parts:
                mask |= self._evaluate(part)
        elif isinstance(where, OneOf) and where.name == "item_id":
            codes = self.encode(map(str, where.values))
            codes = codes[codes != UNKNOWN]
            mask[codes] = present[codes]
        else:
            self._attributes.mark(mask, where)
        return mask


def _title(item: Item) -> str:
    return "" if item.deleted else str(item.attributes.get("title", ""))


def _fields(item: Item, created_at: int, expires_at: int) -> Fields:
    fields = fields_of(item.attributes)
    fields.setdefault(("available", "boolean"), (True,))
    fields["created_at", "date"] = (created_at,)
    if expires_at != _NEVER:
        fields["expires_at", "date"] = (expires_at,)
    return fields
