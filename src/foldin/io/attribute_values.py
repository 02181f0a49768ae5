"""Infers the type of an attribute's column, and converts its cells."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from foldin.core.data.attributes import TIMES
from foldin.core.errors import InvalidInput
from foldin.io.dates import date_format, normalize_date
from foldin.io.lists import holds_lists, parse_list
from foldin.io.numbers import decimal_mark, is_number, parse_number
from foldin.io.options import ReadOptions
from foldin.io.table import Column, has_value, mostly

_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}
_AVAILABLE_VALUES = _BOOLEANS | {
    "1": True,
    "0": False,
    "y": True,
    "n": False,
    "t": True,
    "f": False,
}
_AVAILABLE_VALUES |= {"1.0": True, "0.0": False}
_CODE = re.compile(r"-?0\d.*|\+.*|-?\d{19,}|\d+[eE]\d+")
"""Digits that must stay text, as a number would lose something: 007, a telephone number, 12E3."""


def read_values(name: str, column: Column, options: ReadOptions) -> list[object]:
    """Each row's value, or None for an empty cell."""
    parse = _typed_parser(name, column, options)
    values: Sequence[object]
    if parse is None:
        is_list = name != "title" and holds_lists(name, column.cells.to_pylist(), options.lists)
        values = column.parse(
            lambda text: (parse_list(text) if is_list else text) if text else None
        )
    else:
        values = column.parse(lambda text: parse(text) if has_value(text) else None)
    return [values[code] for code in column.codes.tolist()]


def first_non_number(column: Column) -> str | None:
    """In a column that is mostly numbers, the first cell that is not one."""
    texts = list(filter(has_value, column.texts))
    if not mostly(is_number, texts):
        return None
    return next((text for text in texts if not is_number(text)), None)


def _typed_parser(
    name: str, column: Column, options: ReadOptions
) -> Callable[[str], object] | None:
    """The parser for the one type that all cells fit, or None for a column of text."""
    if name in TIMES:
        return partial(normalize_date, form=date_format(column, options.date_format))
    if name == "available":
        return lambda text: _AVAILABLE_VALUES.get(text.lower(), text)
    if name == "embedding":
        return _parse_embedding
    texts = list(filter(has_value, column.texts))
    if name == "title" or not texts:
        return None
    if all(text.lower() in _BOOLEANS for text in texts):
        return lambda text: _BOOLEANS[text.lower()]
    if all(is_number(text) and not _CODE.fullmatch(text) for text in texts):
        return partial(parse_number, mark=decimal_mark(column, options.decimal))
    return None


def _parse_embedding(text: str) -> list[float]:
    try:
        return [float(entry) for entry in re.split(r"[\s,;|]+", text.strip("[]{} "))]
    except ValueError:
        raise InvalidInput("an embedding must be numbers, as in [0.1, 0.2] or 0.1|0.2") from None
