"""The attributes of items and users, and what makes them valid, by HTTP or from a file."""

import re
from collections.abc import Callable, Iterable, Mapping

from foldin.core.data.records import CONTROL_OR_SURROGATE, format_time, parse_time
from foldin.core.errors import InvalidInput

Value = str | bool | int | float | list[str] | list[float]
"""An attribute's value. Only `embedding` is a list of numbers."""
Attributes = dict[str, Value]
Changes = Mapping[str, Value | None]
"""New values by attribute name. None removes the attribute."""

MAX_ATTRIBUTES = 200
MAX_NAME_LENGTH = 128
MAX_TEXT_LENGTH = 20_000
"""The most characters in one text, or in a list's texts together."""
MAX_LIST_LENGTH = 1_000
MAX_EMBEDDING_LENGTH = 4_096
MAX_FLOAT32 = 3.4e38
TIMES = ("created_at", "expires_at")

_SURROGATE = re.compile("[\ud800-\udfff]")


def check_attributes(raw: Mapping[str, object]) -> dict[str, Value | None]:
    """Validate attributes and convert them to their stored form. None, a removal, is kept."""
    _check_count(len(raw))
    checked: dict[str, Value | None] = {}
    for name, value in raw.items():
        try:
            _check_name(name)
            checked[name] = None if value is None else _RESERVED.get(name, _any_value)(value)
        except InvalidInput as error:
            raise InvalidInput(f"attribute {name[:60]!r}: {error}") from None
    return checked


def merge_attributes(old: Attributes, changes: Changes) -> Attributes:
    """Return `old` with validated changes applied. Raises if that leaves too many attributes."""
    merged = {name: value for name, value in {**old, **changes}.items() if value is not None}
    _check_count(len(merged))
    return merged


def combine_changes(changes: Iterable[tuple[str, Changes]]) -> dict[str, Changes]:
    """Combine (id, changes) pairs into one set of changes for each id. Later values win."""
    combined: dict[str, Changes] = {}
    for id_, each in changes:
        combined[id_] = {**combined.get(id_, {}), **each}
    return combined


def _check_count(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise InvalidInput(f"an item or a user cannot have more than {MAX_ATTRIBUTES} attributes")


def _check_name(name: str) -> None:
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInput(f"a name must have 1 to {MAX_NAME_LENGTH} characters")
    if name.startswith("$"):
        raise InvalidInput("a name cannot start with '$', which marks a filter's operators")
    if CONTROL_OR_SURROGATE.search(name):
        raise InvalidInput("a name cannot hold control characters or broken Unicode")


def _any_value(value: object) -> Value:
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        if len(value) > MAX_LIST_LENGTH:
            raise InvalidInput(f"a list cannot have more than {MAX_LIST_LENGTH:,} entries")
        _text("".join(value))
        return value
    raise InvalidInput("must be text, a number, true or false, or a list of text")


def _number(value: object) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InvalidInput("must hold only numbers")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InvalidInput("a whole number must fit in 64 bits; give a longer one as text")
    if not abs(value) <= MAX_FLOAT32:  # also true of NaN
        raise InvalidInput(f"a number must be finite, and within ±{MAX_FLOAT32}")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput("must be text")
    if len(value) > MAX_TEXT_LENGTH:
        raise InvalidInput(f"cannot be longer than {MAX_TEXT_LENGTH:,} characters")
    if _SURROGATE.search(value):
        raise InvalidInput("cannot hold broken Unicode")
    return value


def _boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput("must be true or false")
    return value


def _time(value: object) -> str:
    return str(format_time(parse_time(value)))


def _embedding(value: object) -> list[float]:
    if not isinstance(value, list) or not 0 < len(value) <= MAX_EMBEDDING_LENGTH:
        raise InvalidInput(f"must be a list of 1 to {MAX_EMBEDDING_LENGTH:,} numbers")
    if set(map(type, value)) == {float} and sum(map(abs, value)) <= MAX_FLOAT32:
        return value  # a fast path, since lists wait while a bulk update is checked
    return [float(_number(entry)) for entry in value]


_RESERVED: dict[str, Callable[[object], Value]] = {
    "title": _text,
    "available": _boolean,
    "embedding": _embedding,
    **dict.fromkeys(TIMES, _time),
}
