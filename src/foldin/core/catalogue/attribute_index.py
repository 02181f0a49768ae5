"""Evaluates filter conditions, with one sorted index for each attribute and kind of value."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from foldin.core.catalogue.filter import RESERVED_KINDS, Kind, OneOf, Within, date_in
from foldin.core.catalogue.sorted_index import Encoder, SortedIndex
from foldin.core.data.attributes import TIMES
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Array, Mask

type _Field = tuple[str, Kind]
_UNINDEXED = frozenset({"embedding", "available", *TIMES})
"""Attributes with no index: an embedding is never filtered on, and the catalogue keeps the rest.

Those have defaults, so every item has a value.
"""
_NOUNS: dict[Kind, str] = {
    "text": "text",
    "number": "numbers",
    "boolean": "true or false",
    "date": "dates",
}


class _CountedIndex(SortedIndex):
    item_count = 0
    """How many items have the attribute. The index is dropped when none has."""


class AttributeIndex:
    def __init__(self) -> None:
        self._indexes: dict[_Field, _CountedIndex] = {}

    def replace(self, code: int, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
        """Update the indexes for a change to one item's attributes."""
        old, new = _fields(before), _fields(after)
        for field, values in new.items():
            index = self._indexes.get(field)
            if index is None:
                index = self._indexes[field] = _CountedIndex(_ENCODERS[field[1]])
            if field not in old:
                index.item_count += 1
            if old.get(field) != values:
                index.put(code, values)
        for field in old:
            if field not in new:
                index = self._indexes[field]
                index.put(code, ())
                index.item_count -= 1
                if not index.item_count:
                    del self._indexes[field]

    def mark(self, mask: Mask, condition: OneOf | Within) -> None:
        """Set `mask` at the items that meet the condition."""
        if index := self._indexes.get((condition.name, condition.kind)):
            if isinstance(condition, OneOf):
                index.mark_equal(mask, condition.values)
            else:
                index.mark_within(mask, condition.bounds)

    def check(self, condition: OneOf | Within) -> None:
        """Refuse a condition on an attribute that no item has, or has with that kind of value."""
        if (condition.name, condition.kind) in self._indexes:
            return
        name = condition.name
        known = [*RESERVED_KINDS.items(), *self._indexes]
        kinds = sorted({kind for each, kind in known if each == name})
        if not kinds:
            similar = get_close_matches(name[:60], {each for each, _ in known}, n=1)
            hint = f"; did you mean {similar[0]!r}?" if similar else ""
            raise InvalidInput(f"filter on {name[:60]!r}: no item has this attribute{hint}")
        if condition.kind not in kinds and (isinstance(condition, Within) or condition.values):
            held = " and ".join(_NOUNS[kind] for kind in kinds)
            raise InvalidInput(
                f"filter on {name[:60]!r}: this attribute holds {held}, "
                f"and cannot be compared with {_NOUNS[condition.kind]}"
            )


def _fields(attributes: Mapping[str, Any]) -> dict[_Field, Sequence[Any]]:
    """An item's values, by the index that they belong in. Text that is a date goes in two."""
    fields: dict[_Field, Sequence[Any]] = {}
    for name, value in attributes.items():
        if name in _UNINDEXED:
            continue
        if isinstance(value, str):
            fields[name, "text"] = (value,)
            if value[4:5] == "-" and (date := date_in(value)) is not None:
                fields[name, "date"] = (date,)
        elif isinstance(value, list):
            fields[name, "text"] = tuple(value)
        else:
            fields[name, "boolean" if isinstance(value, bool) else "number"] = (value,)
    return fields


def _hashes(texts: Iterable[str]) -> Array:
    """Encode texts as 64-bit hashes.

    Among a million texts, a value matches a wrong one about once in 10¹³ filters.
    """
    return np.fromiter(map(hash, texts), np.int64)


def _exact_numbers(numbers: Iterable[float]) -> Array:
    """Encode numbers as complex keys that keep 64-bit integers exact.

    The real part is the nearest float. The imaginary part, which sorts second, is the remainder.
    """
    return np.fromiter(
        (n if abs(n) < 2**53 else complex(n, int(n) - int(float(n))) for n in numbers),
        np.complex128,
    )


_ENCODERS: dict[Kind, Encoder] = {
    "text": _hashes,
    "number": _exact_numbers,
    "boolean": lambda values: np.fromiter(values, np.bool_),
    "date": lambda values: np.fromiter(values, np.int64),
}
