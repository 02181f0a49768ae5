"""A file of any format as columns of text, and which of its rows are bad."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Codes, Mask
from foldin.core.plurals import counted

NO_VALUE = frozenset(
    {"", "-", "\\n", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "#div/0!", "#value!"}
)
"""In lower case, how databases, spreadsheets and pandas write a missing number or time."""
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class BadRow(NamedTuple):
    """Where a bad row is, and why it is bad."""

    number: int
    """The number of the line, row or record, from 1."""
    reason: str


@dataclass(eq=False)
class Table:
    """A file's cells as text, with masks of the rows that are bad or blank."""

    names: list[str] | None
    """The header, or None if the file has none."""
    cells: list[pa.ChunkedArray]
    """The cells, by column. An empty cell is "", never null."""
    form: str
    """How the file was understood, in words."""
    unit: str = "row"
    number_of: Callable[[int], int] = lambda row: row + 1
    """Maps a row to the number of its `unit` in the file. It may be slow."""
    separator: str | None = None
    documents: Callable[[], list[dict[str, Any]]] | None = None
    """The rows with their own types, where the format has types."""
    rounded: Callable[[int], Mask] | None = None
    """Maps a column to its rows that hold a float too large to be an exact whole number."""
    unreadable: int = 0
    """How many bad lines did not even become rows."""
    bad_row_examples: list[BadRow] = field(default_factory=list)
    """The first bad row that each check found."""

    def __post_init__(self) -> None:
        self.width = len(self.cells)
        self.bad: Mask = np.zeros(len(self.cells[0]), np.bool_)
        self.blank = self._rows_equal_to([""] * self.width)
        if self.names:  # files that were joined end to end repeat their header
            self.blank |= self._rows_equal_to(self.names)
        if self.documents is None and self.good.any():
            self._refuse_total()

    @property
    def good(self) -> Mask:
        return ~(self.bad | self.blank)

    @property
    def bad_count(self) -> int:
        return self.unreadable + int(self.bad.sum())

    def label(self, column: int) -> str:
        return (self.names and self.names[column]) or f"column {column + 1}"

    def column(self, column: int) -> Column:
        """One column, emptied in bad and blank rows so that they cannot affect type inference."""
        cells, good = self.cells[column], self.good
        return Column(
            self, self.label(column), cells if good.all() else pc.if_else(good, cells, "")
        )

    def place(self, row: int) -> str:
        return f"{self.unit} {self.number_of(row)}"

    def refuse(self, rows: Mask, reason: str | Callable[[int], str]) -> None:
        """Mark rows as bad, for one reason or for a reason that depends on the row."""
        rows = rows & self.good
        if rows.any():
            first = int(rows.argmax())
            text = reason if isinstance(reason, str) else reason(first)
            self.bad_row_examples.append(BadRow(self.number_of(first), text))
            self.bad |= rows

    def describe_bad_rows(self) -> list[str]:
        return [
            f"{self.unit} {number}: {reason}" for number, reason in sorted(self.bad_row_examples)
        ]

    def check(self, skip_bad_rows: bool) -> None:
        """Raise for the first bad row, unless they may be skipped and some good rows are left."""
        if self.bad_row_examples and not (skip_bad_rows and self.good.any()):
            advice = f"--skip-bad-rows leaves out the {counted(self.bad_count, 'bad row')}"
            advice = advice if self.good.any() else "no row is good"
            raise InvalidInput(f"{self.describe_bad_rows()[0]}. Nothing was stored; {advice}")

    def _refuse_total(self) -> None:
        """Mark the last row as bad if it is a spreadsheet's total."""
        last = len(self.bad) - 1 - int(self.good[::-1].argmax())
        texts = [cells[last].as_py() for cells in self.cells]
        if _TOTAL.fullmatch(texts[0]) and "" in texts:
            self.refuse(np.arange(len(self.bad)) == last, "this is a total, not a record")

    def _rows_equal_to(self, texts: list[str]) -> Mask:
        equal = ~self.bad
        for cells, text in zip(self.cells, texts, strict=True):
            if equal.any():
                equal &= pc.equal(cells, text).to_numpy()
        return equal


@dataclass(eq=False)
class Column:
    """One column of a table, dictionary-encoded so that each distinct text is parsed once."""

    table: Table
    label: str
    cells: pa.ChunkedArray

    @property
    def texts(self) -> list[str]:
        """The distinct texts, in order of first appearance."""
        return self._encoded[0]

    @property
    def codes(self) -> Codes:
        """For each row, the index of its text in `texts`."""
        return self._encoded[1]

    def parse[Parsed](self, parse: Callable[[str], Parsed]) -> list[Parsed | None]:
        """Parse each of `texts`. One that is refused gives None, and makes its rows bad."""
        parsed: list[Parsed | None] = []
        reasons = {}
        for code, text in enumerate(self.texts):
            try:
                parsed.append(parse(text))
            except InvalidInput as error:
                parsed.append(None)
                reasons[code] = f"{self.label} is {text[:60]!r}: {error}"
        if reasons:
            refused = np.isin(self.codes, list(reasons))
            self.table.refuse(refused, lambda row: reasons[self.codes[row]])
        return parsed

    def ambiguous(self, text: str, question: str) -> InvalidInput:
        """The error for an ambiguous cell, naming the first row that has this text."""
        row = int((self.codes == self.texts.index(text)).argmax())
        return InvalidInput(f"{self.table.place(row)}: {self.label} is {text!r}: {question}")

    @cached_property
    def _encoded(self) -> tuple[list[str], Codes]:
        return distinct_texts(self.cells)


def trim(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strip whitespace from cells, and turn nulls into ""."""
    return pc.utf8_trim_whitespace(cells.fill_null(""))


def distinct_texts(cells: pa.ChunkedArray) -> tuple[list[str], Codes]:
    """The distinct texts in order of first appearance, and each cell's index among them."""
    encoded = cells.dictionary_encode().combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def has_value(text: str) -> bool:
    return text.lower() not in NO_VALUE


def mostly(test: Callable[[str], object], texts: list[str]) -> bool:
    """Whether most texts pass a test. By majority, a bad row cannot change a column's type."""
    return 2 * sum(1 for text in texts if test(text)) > len(texts)
