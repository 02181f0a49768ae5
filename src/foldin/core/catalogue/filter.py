"""Parses the JSON of a `where` into a hashable tree of conditions on items' attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from foldin.core.data.attributes import MAX_FLOAT32, TIMES
from foldin.core.data.records import parse_id, parse_time
from foldin.core.errors import InvalidInput

MAX_DEPTH = 8
"""How deep `$and` and `$or` may be nested."""
MAX_CONDITIONS = 100
MAX_VALUES = 10_000

type Kind = Literal["text", "number", "boolean", "date"]
type Operand = str | bool | int | float
"""A value in a condition. A date is in microseconds since 1970."""

RESERVED_KINDS: dict[str, Kind] = {
    "item_id": "text",
    "title": "text",
    "available": "boolean",
    **dict.fromkeys(TIMES, "date"),
}

_RANGES = ("$gt", "$gte", "$lt", "$lte")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True, slots=True)
class OneOf:
    """The attribute equals one of the values or, if it is a list, contains one."""

    name: str
    kind: Kind
    values: frozenset[Operand]


@dataclass(frozen=True, slots=True)
class Within:
    """The attribute lies in a range."""

    name: str
    kind: Kind
    bounds: tuple[tuple[str, Operand], ...]
    """Pairs such as `("$lte", 20)`, which must all hold."""


@dataclass(frozen=True, slots=True)
class Not:
    part: Filter


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Filter, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Filter, ...]


Filter = OneOf | Within | Not | And | Or


def parse_filter(raw: object) -> Filter:
    """Parse a filter, checking all that needs no catalogue. `{}` matches every item."""
    return _Parser().clauses(raw, depth=0)


def date_in(text: str) -> int | None:
    """The time, if the text is an ISO 8601 date such as `2024-05-31`, with or without a time."""
    try:
        return parse_time(text) if _ISO_DATE.match(text) else None
    except InvalidInput:
        return None


class _Parser:
    """Parses one filter, counting as it goes so that an oversized one is refused early."""

    def __init__(self) -> None:
        self._conditions = 0
        self._values = 0

    def clauses(self, raw: object, depth: int) -> Filter:
        if not isinstance(raw, dict):
            raise InvalidInput('a filter must be an object, such as {"genres": "Comedy"}')
        if not raw:
            self._count(values=0)
        parts: list[Filter] = []
        for name, operand in raw.items():
            if name in ("$and", "$or"):
                parts.append(self._group(name, operand, depth + 1))
            elif name.startswith("$"):
                raise InvalidInput(
                    f"unknown operator {name[:60]!r}: use $and, $or or an attribute's name here"
                )
            else:
                try:
                    parts.extend(self._attribute(name, operand))
                except InvalidInput as error:
                    raise InvalidInput(f"filter on {name[:60]!r}: {error}") from None
        return _joined(And, parts)

    def _group(self, operator: str, operand: object, depth: int) -> Filter:
        if depth > MAX_DEPTH:
            raise InvalidInput(f"$and and $or cannot be nested more than {MAX_DEPTH} deep")
        if not isinstance(operand, list) or not operand:
            raise InvalidInput(f"{operator} takes a list of one or more filters")
        parts = [self.clauses(each, depth) for each in operand]
        return _joined(And if operator == "$and" else Or, parts)

    def _attribute(self, name: str, raw: object) -> Iterator[Filter]:
        if name == "embedding":
            raise InvalidInput("an embedding cannot be filtered on")
        operators = raw if isinstance(raw, dict) else {"$eq": raw}
        if not operators:
            raise InvalidInput("give a value or an operator")
        bounds = {}
        for operator, operand in operators.items():
            self._count(values=len(operand) if isinstance(operand, list) else 1)
            if operator in _RANGES:
                bounds[operator] = _bound(name, operator, operand)
            else:
                yield _equality(name, operator, operand)
        if bounds:
            kinds = {kind for kind, _ in bounds.values()}
            if len(kinds) > 1:
                raise InvalidInput("a range cannot mix a number and a date")
            yield Within(name, kinds.pop(), tuple((op, at) for op, (_, at) in bounds.items()))

    def _count(self, values: int) -> None:
        self._conditions += 1
        self._values += values
        if self._conditions > MAX_CONDITIONS:
            raise InvalidInput(f"a filter cannot have more than {MAX_CONDITIONS} conditions")
        if self._values > MAX_VALUES:
            raise InvalidInput(f"a filter cannot hold more than {MAX_VALUES:,} values")


def _equality(name: str, operator: str, operand: object) -> Filter:
    """Parse `$eq`, `$ne`, `$in` or `$nin`."""
    if operator in ("$eq", "$ne"):
        if isinstance(operand, list):
            raise InvalidInput(f"{operator} takes one value; for a list, use $in or $nin")
        operand = [operand]
    elif operator not in ("$in", "$nin"):
        raise InvalidInput(
            f"unknown operator {operator[:60]!r}: use $eq, $ne, $in, $nin, {', '.join(_RANGES)}"
        )
    if not isinstance(operand, list):
        raise InvalidInput(f"{operator} takes a list")
    by_kind: dict[Kind, set[Operand]] = {}
    for kind, value in (_typed(name, operator, each) for each in operand):
        values = by_kind.setdefault(kind, set())
        if _can_be_stored(value):
            values.add(value)
    # An empty list still names its attribute, so that a misspelt one is refused.
    by_kind = by_kind or {"text": set()}
    found = _joined(Or, [OneOf(name, kind, frozenset(each)) for kind, each in by_kind.items()])
    return Not(found) if operator in ("$ne", "$nin") else found


def _can_be_stored(value: Operand) -> bool:
    """False for an integer that neither 64 bits nor a float holds, and so no attribute equals.

    Thousands of those can share one hash, and a set of them would take quadratic time.
    """
    return not isinstance(value, int) or abs(value) < 2**63 or float(value) == value


def _bound(name: str, operator: str, operand: object) -> tuple[Kind, Operand]:
    """Parse the operand of a range operator, which must be a number or a date."""
    kind, value = _typed(name, operator, operand)
    if kind in ("number", "date"):
        return kind, value
    if name in RESERVED_KINDS:
        raise InvalidInput(f"{operator} needs an attribute that holds numbers or dates")
    if isinstance(value, str) and (date := date_in(value)) is not None:
        return "date", date
    raise InvalidInput(f"{operator} takes a number, or an ISO 8601 date such as 2024-05-31")


def _typed(name: str, operator: str, operand: object) -> tuple[Kind, Operand]:
    """An operand's kind, and its value in the form that the index compares."""
    if name == "item_id":
        return "text", parse_id(operand)
    if name in TIMES:
        return "date", parse_time(operand)
    if isinstance(operand, str):
        return "text", operand
    if isinstance(operand, bool):
        return "boolean", operand
    if isinstance(operand, int | float):
        if not abs(operand) <= MAX_FLOAT32:  # also true of NaN
            raise InvalidInput(f"{operator} takes finite numbers, within ±{MAX_FLOAT32}")
        return "number", operand
    raise InvalidInput(f"{operator} cannot take null, a list or an object as a value")


def _joined(join: type[And | Or], parts: list[Filter]) -> Filter:
    return parts[0] if len(parts) == 1 else join(tuple(parts))
