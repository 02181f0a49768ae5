"""Reading numbers, with a decimal point or a decimal comma."""

import re

import numpy as np

from foldin.core.data.record_rules import check_number
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Doubles
from foldin.io.table import Column, has_value

_GROUP_MARKS = " '’\xa0\u202f"
"""What may stand between thousands, besides a point or a comma."""
_CURRENCIES = "$€£¥₹"


def _spelling(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUP_MARKS}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(
        rf"[-+−]?(?:[{_CURRENCIES}] ?)?{digits}(?:[ \xa0]?[{_CURRENCIES}])?", re.ASCII
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", "," + _GROUP_MARKS + _CURRENCIES),
    ",": str.maketrans("−,", "-.", "." + _GROUP_MARKS + _CURRENCIES),
}


def is_number(text: str) -> bool:
    return any(spelling.fullmatch(text) for spelling in _SPELLINGS.values())


def decimal_mark(column: Column, given: str | None) -> str:
    """The one decimal mark of a whole column: the given one, or else what its numbers show.

    `4,5` shows which it is, and `1,234` does not. Raises if ambiguous.
    """
    if given is not None:
        if given not in _SPELLINGS:
            raise InvalidInput("--decimal must be . or ,")
        return given
    marked = [text for text in column.texts if "." in text or "," in text]
    point, comma = (
        [text for text in marked if each.fullmatch(text)] for each in _SPELLINGS.values()
    )
    if len(point) != len(comma) or not point:
        return "," if len(comma) > len(point) else "."
    # Semicolons are what spreadsheets use where a point groups thousands.
    ambiguous = [text for text in comma if "," in text or column.table.separator == ";"]
    if ambiguous:
        raise column.ambiguous(
            ambiguous[0], "the decimal mark is unclear. Give --decimal . or --decimal ,"
        )
    return "."


def parse_number(text: str, mark: str) -> int | float:
    """Parse a number with this decimal mark, ignoring thousands separators and currency signs."""
    if not _SPELLINGS[mark].fullmatch(text):
        other = f", as {mark!r} is this column's decimal mark" if is_number(text) else ""
        raise InvalidInput(f"this is not a number{other}")
    number = text.translate(_TO_PYTHON[mark])
    return int(number) if number.lstrip("+-").isdigit() and len(number) < 40 else float(number)


def read_numbers(column: Column, decimal: str | None) -> Doubles:
    """Parse a column of ratings or event values, with NaN for an empty cell."""
    mark = decimal_mark(column, decimal)

    def parse(text: str) -> float | None:
        return check_number(parse_number(text, mark)) if has_value(text) else None

    return np.array(column.parse(parse), np.float64)[column.codes]
