"""Reading a column of ids."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldin.core.data.records import parse_id
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Codes, Mask
from foldin.io.table import Table, has_value

NO_ID = -1

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:[.,](?!000$)0+)?")  # 17,000 is not 17
_DECIMAL = re.compile(r"-?[0-9]+[.,][0-9]*[1-9][0-9]*")
_ROUNDED = re.compile(
    r"-?([0-9]([.,][0-9]+)?[eE]\+[0-9]+|[0-9]\.[0-9]+e[0-9]+|(9|[1-9][0-9]+)[0-9]{15}\.0)"
)
"""How a float is written once it is too large to hold every digit."""
_LOST_DIGITS = "a spreadsheet has rounded this id, or a float has. Export the column as text"
_NESTED = re.compile(r"""\{["'].*\}|\[.*\]""")
_SQL_NULLS = ("", "NULL", "\\N")


class Ids(NamedTuple):
    """A column of ids, dictionary-encoded."""

    distinct: list[str]
    codes: Codes
    """For each row, its id's index in `distinct`, or `NO_ID`."""


def read_ids(table: Table, index: int, *, required: bool = False) -> Ids:
    """Parse a column of ids. If they are `required`, an empty cell makes its row bad."""
    if table.rounded:
        cells, label = table.cells[index], table.label(index)
        table.refuse(
            table.rounded(index), lambda row: f"{label} is {cells[row].as_py()!r}: {_LOST_DIGITS}"
        )
    column = table.column(index)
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
            raise InvalidInput(_LOST_DIGITS)
        if table.documents and _NESTED.fullmatch(text):
            raise InvalidInput("an id cannot be an object or a list")
        number = numeric and _WHOLE.fullmatch(text)
        return parse_id(number[1] if number else text)

    places: dict[str, int] = {}
    codes = [
        NO_ID if parsed is None else places.setdefault(parsed, len(places))
        for parsed in column.parse(parse)
    ]
    return Ids(list(places), np.array(codes, np.int32)[column.codes])


def too_large_to_be_exact(floats: pa.ChunkedArray) -> Mask:
    """Which floats are so large that their type cannot tell one whole number from the next."""
    limit = 2.0 ** (np.finfo(f"f{floats.type.byte_width}").nmant + 1)
    return np.asarray(pc.greater_equal(pc.abs(floats), limit).fill_null(False))
