"""The items: the one map between ids and codes, their attributes, and which may be listed."""

import copy
import operator
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import repeat
from typing import Any

import numpy as np

from foldin.core.catalogue.attribute_index import AttributeIndex
from foldin.core.catalogue.filter import And, Filter, Not, OneOf, Or, Within
from foldin.core.catalogue.item import Item, PackedItems
from foldin.core.catalogue.titles import TitleIndex
from foldin.core.data.durations import microseconds
from foldin.core.data.records import NO_TIME, now, parse_time
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Longs, Mask, frozen, grown
from foldin.core.numeric.sets import first_eligible
from foldin.core.numeric.top_k import top_k

UNKNOWN = -1
"""The code of an id that the catalogue does not hold."""

_NEVER = 2**63 - 1
_CACHED_MASKS = 32
_CACHED_NEWEST = 4_096
_COMPARE = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_PLACEHOLDER = Item("", 0, deleted=True)
"""Stands at a code whose item has not been read yet."""


class Catalogue:
    """A copy of the store's items as of `version`. An item's code is its index in `items`.

    `listable`, `newest`, `matching` and `search` finish work that `update` deferred, so threads
    call all five under one lock. Indexing attributes is most of the cost of loading. With `lazy` it
    waits for the first filter or search, which suits a command but not a service.
    """

    def __init__(self, item_lifetime: timedelta | None = None, *, lazy: bool = False) -> None:
        self.version = 0
        self.items = PackedItems()
        self.codes: dict[str, int] = {}
        self._ids: Array = np.zeros(0, object)
        self._lifetime = None if item_lifetime is None else microseconds(item_lifetime)
        self._present: Mask = np.zeros(0, np.bool_)
        self._described: Mask = np.zeros(0, np.bool_)
        self._available: Mask = np.zeros(0, np.bool_)
        self._listed: Mask = np.zeros(0, np.bool_)
        self._created_at: Longs = np.zeros(0, np.int64)
        self._expires_at: Longs = np.zeros(0, np.int64)
        self._changed_at: Longs = np.zeros(0, np.int64)
        self._next_expiry = _NEVER
        self._newest: Codes | None = None
        self._is_indexed = not lazy
        self._attributes = AttributeIndex()
        self._titles = TitleIndex()
        self._masks: OrderedDict[Filter, Mask] = OrderedDict()

    def __len__(self) -> int:
        return len(self.items)

    def update(self, changed: Sequence[tuple[int, Item]], version: int) -> None:
        """Apply changed (code, item) pairs, which bring the catalogue to `version`."""
        codes = np.array([code for code, _ in changed], np.int64)
        old_size = len(self)
        # Items come in the order of their last change, so a code can arrive before a lower one.
        self._reserve(int(codes.max(initial=-1)) + 1)
        for code, item in changed:
            self._put(code, item)
        items = [item for _, item in changed]
        self._present[codes] = [not item.deleted for item in items]
        self._described[codes] = [bool(_visible_attributes(item)) for item in items]
        self._available[codes] = [item.attributes.get("available", True) for item in items]
        self._listed[codes] = self._present[codes] & self._available[codes]
        created_at = [_created_at(item) for item in items]
        if len(self) > old_size or self._created_at[codes].tolist() != created_at:
            self._created_at[codes], self._newest = created_at, None
        self._expires_at[codes] = [self._expiry(item) for item in items]
        self._next_expiry = int(self._expires_at[codes].min(initial=self._next_expiry))
        self._changed_at[codes] = version
        self._masks.clear()
        self.version = version

    def encode(self, item_ids: Iterable[str]) -> Codes:
        """Map ids to codes, with `UNKNOWN` for an id that is not in the catalogue."""
        return np.fromiter(map(self.codes.get, item_ids, repeat(UNKNOWN)), np.int32)

    def decode(self, codes: Codes) -> list[str]:
        """Map codes to ids."""
        return self._ids.take(codes).tolist()  # type: ignore[no-any-return]

    def listable(self) -> Mask:
        """By code, whether an item may be listed now: not deleted, unavailable or expired.

        This is the catalogue's own array, not a copy. To save a copy on each request, ranking
        clears its excluded items in it. Such a caller must hold the lock, and restore them before
        releasing it.
        """
        if self._next_expiry <= (moment := now()):
            self._listed &= self._expires_at > moment
            self._next_expiry = int(self._expires_at.min(where=self._listed, initial=_NEVER))
        return self._listed[: len(self)]

    def with_listable(self, listed: Mask) -> Catalogue:
        """A shallow copy whose `listable()` is the given mask, with expiry switched off.

        Validation uses it to list the items that were on offer in the past. The mask is not copied,
        so the caller's later changes to it show. The other arrays are shared with this catalogue,
        so neither may be updated while the copy is in use.
        """
        view = copy.copy(self)
        view._listed, view._next_expiry = listed, _NEVER
        return view

    def present(self) -> Mask:
        """By code, whether an item is not deleted."""
        return self._present[: len(self)]

    def described(self) -> Mask:
        """By code, whether an item has any attribute."""
        return self._described[: len(self)]

    def created_at(self) -> Longs:
        """By code, an item's `created_at`, or else when it was first seen."""
        return self._created_at[: len(self)]

    def newest(self, eligible: Mask, count: int) -> Codes:
        """The `count` eligible items that were created last, in no order."""
        if self._newest is None:
            codes = _latest(self.created_at(), np.arange(len(self)), _CACHED_NEWEST)
            self._newest = codes[np.argsort(-self._created_at[codes], kind="stable")]
        if len(found := first_eligible(self._newest, eligible, count)) == count:
            return found
        among = np.flatnonzero(eligible)
        return _latest(self._created_at[among], among, count)

    def changed_since(self, version: int) -> Codes:
        """The items that changed, or were deleted, since the catalogue was at `version`."""
        if version >= self.version:
            return NO_CODES
        return np.flatnonzero(self._changed_at > version).astype(np.int32)

    def matching(self, where: Filter) -> Mask:
        """By code, whether an item meets the filter. A deleted item meets none."""
        mask = self._masks.pop(where, None)
        if mask is None:
            self._index_all()
            mask = frozen(self._evaluate(where) & self._present[: len(self)])
        self._masks[where] = mask
        if len(self._masks) > _CACHED_MASKS:
            self._masks.popitem(last=False)
        return mask

    def search(self, text: str, limit: int) -> Codes:
        """The item whose id is exactly `text`, then those whose titles match, best first."""
        self._index_all()
        found = self._titles.search(text, limit)
        code = self.codes.get(text)
        if code is None or not self._present[code]:
            return found
        return np.insert(found[found != code], 0, code)[:limit]

    def _reserve(self, size: int) -> None:
        self._ids = grown(self._ids, size)
        self._present = grown(self._present, size)
        self._described = grown(self._described, size)
        self._available = grown(self._available, size)
        self._listed = grown(self._listed, size)
        self._created_at = grown(self._created_at, size)
        self._expires_at = grown(self._expires_at, size)
        self._changed_at = grown(self._changed_at, size)
        self.items.pad(size, _PLACEHOLDER)

    def _put(self, code: int, item: Item) -> None:
        is_known = item.item_id in self.codes
        if not is_known:
            self._ids[code] = item.item_id
            self.codes[item.item_id] = code
        if self._is_indexed:
            self._index(code, _visible_attributes(self.items[code]) if is_known else {}, item)
        self.items[code] = item

    def _index(self, code: int, old: dict[str, Any], item: Item) -> None:
        new = _visible_attributes(item)
        if old or new:
            self._attributes.replace(code, old, new)
            if old.get("title") != new.get("title"):
                self._titles.put(code, new.get("title", ""))

    def _index_all(self) -> None:
        """Build the indexes of a lazy catalogue, on first use."""
        if not self._is_indexed:
            self._is_indexed = True
            for code, item in enumerate(self.items):
                self._index(code, {}, item)

    def _expiry(self, item: Item) -> int:
        if "expires_at" in item.attributes:
            return parse_time(item.attributes["expires_at"])
        return _NEVER if self._lifetime is None else _created_at(item) + self._lifetime

    def _evaluate(self, where: Filter) -> Mask:
        """Evaluate a filter into a new mask, which may include deleted items."""
        if isinstance(where, Not):
            return ~self._evaluate(where.part)
        if isinstance(where, And | Or):
            join = np.logical_and if isinstance(where, And) else np.logical_or
            mask: Mask = np.full(len(self), join.identity, np.bool_)
            for part in where.parts:
                join(mask, self._evaluate(part), out=mask)
            return mask
        self._attributes.check(where)
        if where.name == "available":
            return _matching_values(self._available[: len(self)], where)
        if where.name == "created_at":
            return _matching_values(self.created_at(), where)
        if where.name == "expires_at":
            times = self._expires_at[: len(self)]
            mask = _matching_values(times, where)
            mask &= times != _NEVER
            return mask
        mask = np.zeros(len(self), np.bool_)
        if isinstance(where, OneOf) and where.name == "item_id":
            codes = self.encode(map(str, where.values))
            mask[codes[codes != UNKNOWN]] = True
        else:
            self._attributes.mark(mask, where)
        return mask


def _visible_attributes(item: Item) -> dict[str, Any]:
    return {} if item.deleted else item.attributes


def _created_at(item: Item) -> int:
    given = item.attributes.get("created_at")
    return item.first_seen if given is None else parse_time(given)


def _latest(times: Longs, codes: Array, count: int) -> Codes:
    """The `count` codes with the latest times."""
    return top_k(times - NO_TIME, None, count, codes.astype(np.int32))


def _matching_values(values: Array, condition: OneOf | Within) -> Mask:
    if isinstance(condition, OneOf):
        return np.isin(values, np.array(list(condition.values), values.dtype))
    mask = np.ones(len(values), np.bool_)
    for name, bound in condition.bounds:
        mask &= _COMPARE[name](values, bound)
    return mask
