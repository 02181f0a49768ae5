"""Answers filters: one column for each attribute and each kind of value that it holds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from core.arrays import Array, Mask
from core.errors import InvalidInput
from core.live.column import Column, Encoder
from core.live.filter import RESERVED_KINDS, Kind, OneOf, Within, date_in

Fields = Mapping[tuple[str, Kind], Sequence[Any]]
"""An item's values, by the column that they belong in."""

_NOUNS: dict[Kind, str] = {
    "text": "text",
    "number": "numbers",
    "boolean": "true or false",
    "date": "dates",
}


def fields_of(attributes: Mapping[str, Any]) -> dict[tuple[str, Kind], Sequence[Any]]:
    """All but the embedding, and the times, whose defaults only the catalogue knows."""
    fields: dict[tuple[str, Kind], Sequence[Any]] = {}
    for name, value in attributes.items():
        if name in ("embedding", "created_at", "expires_at"):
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


class AttributeIndex:
    def __init__(self) -> None:
        self._columns: dict[tuple[str, Kind], Column] = {}
        self._holders: Counter[tuple[str, Kind]] = Counter()

    def replace(self, code: int, old: Fields, new: Fields) -> None:
        for field, values in new.items():
            if field not in old:
                self._holders[field] += 1
                if field not in self._columns:
                    self._columns[field] = Column(_ENCODERS[field[1]])
            elif old[field] == values:
                continue
            self._columns[field].put(code, values)
        for field in old:
            if field not in new:
                self._columns[field].put(code, ())
                self._holders[field] -= 1
                if not self._holders[field]:
                    del self._columns[field], self._holders[field]

    def mark(self, mask: Mask, condition: OneOf | Within) -> None:
        """Set `mask` at the items that meet the condition."""
        column = self._columns.get((condition.name, condition.kind))
        if column is None:
            self._check_sense(condition)
        elif isinstance(condition, OneOf):
            column.mark_equal(mask, condition.values)
        else:
            column.mark_within(mask, condition.bounds)

    def _check_sense(self, condition: OneOf | Within) -> None:
        """No item can meet the condition. Raises where that is a mistake in the filter."""
        name = condition.name
        known = [*self._columns, *RESERVED_KINDS.items()]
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


def _hashes(texts: Iterable[str]) -> Array:
    """Among a million texts, a value matches a wrong one about once in 10¹³ filters."""
    return np.fromiter(map(hash, texts), np.int64)


def _exact_numbers(numbers: Iterable[float]) -> Array:
    """A float cannot hold a 64-bit id. The imaginary part, which sorts second, keeps the rest."""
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
