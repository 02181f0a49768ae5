"""Reading a column of ids."""

import re
from typing import NamedTuple

import numpy as np

from foldin.core.data.records import parse_id
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Codes
from foldin.io.table import Column, has_value

NO_ID = -1

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:[.,](?!000$)0+)?")  # 17,000 is not 17
_DECIMAL = re.compile(r"-?[0-9]+[.,][0-9]*[1-9][0-9]*")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_NESTED = re.compile(r"""\{["'].*\}|\[.*\]""")
_SQL_NULLS = ("", "NULL", "\\N")


class Ids(NamedTuple):
    """A column of ids, dictionary-encoded."""

    distinct: list[str]
    codes: Codes
    """For each row, its id's index in `distinct`, or `NO_ID`."""


def read_ids(column: Column, *, required: bool = False) -> Ids:
    """Parse a column of ids. If they are `required`, an empty cell makes its row bad."""
    # In a column of whole numbers `17850.0` is 17850 and `NaN` is a gap. Elsewhere they are ids.
    texts = list(filter(has_value, column.texts))
    whole = sum(map(bool, map(_WHOLE.fullmatch, texts)))
    numeric = 2 * whole >= len(texts) > 0 and not any(map(_DECIMAL.fullmatch, texts))

    def parse(text: str) -> str | None:
        if text in _SQL_NULLS or (numeric and not has_value(text)):
            if required:
                raise InvalidInput("an id is needed")
            return None
        if _ROUNDED.fullmatch(text):
            raise InvalidInput("a spreadsheet has rounded this id. Export the column as text")
        if column.table.documents and _NESTED.fullmatch(text):
            raise InvalidInput("an id cannot be an object or a list")
        number = numeric and _WHOLE.fullmatch(text)
        return parse_id(number[1] if number else text)

    places: dict[str, int] = {}
    codes = [
        NO_ID if parsed is None else places.setdefault(parsed, len(places))
        for parsed in column.parse(parse)
    ]
    return Ids(list(places), np.array(codes, np.int32)[column.codes])
