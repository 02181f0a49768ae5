"""Finding the table in a file's first lines: its separator, its header and where it starts."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from foldin.core.errors import InvalidInput
from foldin.core.plurals import counted

SEPARATORS = {
    "::": "'::'",
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "'|'",
    " ": "spaces",
}
"""The separators to try, with their names in a report.

Each is less likely to occur inside a value than the next, so the first that fits wins.
"""
HEAD_LINES = 200

type Row = list[str]
type KnownName = Callable[[str], bool]
"""Tests whether a cell's text is a known column name."""

csv.field_size_limit(2**31 - 1)


class Layout(NamedTuple):
    """Where a table starts in its file, its header if it has one, and its width."""

    titles: int
    """How many rows lie above the table."""
    names: list[str] | None
    width: int

    @property
    def first_row(self) -> int:
        return self.titles + (self.names is not None)

    def describe(self) -> str:
        above = f", {counted(self.titles, 'line')} above the table skipped" if self.titles else ""
        return ("with a header" if self.names else "no header") + above


class Dialect(NamedTuple):
    """How a line splits into cells."""

    separator: str
    no_quotes: bool

    @property
    def quote(self) -> str:
        """The quote character, or "" for none. In a `::` file a quotation mark is always text."""
        return "" if self.no_quotes or len(self.separator) > 1 else '"'

    def split(self, lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
        """Yield (the number of lines before it, its cells) for each row."""
        if not self.quote:
            yield from enumerate(
                [] if line == "\n" else line.split(self.separator) for line in lines
            )
            return
        reader, before = csv.reader(lines, delimiter=self.separator, skipinitialspace=True), 0
        for row in reader:
            yield before, row
            before = reader.line_num


def find_separator(lines: list[str], no_quotes: bool, is_known: KnownName) -> str:
    """The separator that reveals the most known column names, or else gives even rows."""

    def evidence(separator: str) -> tuple[int, bool]:
        split = Dialect(separator, no_quotes).split(line.strip(" \n") for line in lines)
        rows = [row for _, row in split if _filled(row)]
        header = _known_header(rows, is_known)
        table = rows[header or 0 :]
        width = _usual_width(table) if header is None else len(table[0])
        fits = width > 1 and 2 * sum(len(row) == width for row in table) > len(table)
        # Any title that mentions users and items looks like a header with spaces.
        named = header is not None and (fits or separator != " ")
        return sum(map(is_known, table[0])) if named else 0, fits

    best = max(SEPARATORS, key=evidence)
    return best if any(evidence(best)) else ","


def find_layout(rows: list[Row], is_known: KnownName) -> Layout:
    """Find the header, or else the first row of data, among a file's first rows."""
    if not any(map(_filled, rows)):
        raise InvalidInput("the file is empty")
    start = _known_header(rows, is_known)
    if start is None:
        least = min(2, max(map(_filled, rows)))
        start = next(index for index, row in enumerate(rows) if _filled(row) >= least)
        if not _looks_like_header(rows[start], rows[start + 1 :]):
            return Layout(start, None, _usual_width(rows[start:]))
    names = [name.strip() for name in rows[start]]
    while not names[-1] and _usual_width(rows[start + 1 :]) < len(names):
        names.pop()  # the header alone ends with a separator
    return Layout(start, names, len(names))


def _known_header(rows: list[Row], is_known: KnownName) -> int | None:
    """The index of the row with the most known names, if any looks like a header.

    Below a full row, one known name is not enough: it could be a value.
    """
    best, most, below_full_row, width = None, 0, False, _usual_width(rows)
    for index, row in enumerate(rows):
        known = sum(map(is_known, row))
        if known > max(most, below_full_row) and (known > 1 or 2 * _filled(row) > width):
            best, most = index, known
        below_full_row |= _filled(row) >= width
    return best


def _looks_like_header(row: Row, below: list[Row]) -> bool:
    """Whether a row has no number, and has a word above a column of numbers or codes."""

    def has_digit(cell: str) -> bool:
        return any(map(str.isdigit, cell))

    alike = [other for other in below if len(other) == len(row) and _filled(other)]
    return not any(re.fullmatch(r"[\d\s.,:/-]+", cell) for cell in row) and any(
        name.strip() and not has_digit(name) and 2 * sum(map(has_digit, cells)) > len(cells)
        for name, *cells in zip(row, *alike, strict=True)
    )


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _filled(row: Row) -> int:
    """How many of a row's cells are not empty."""
    return sum(bool(cell.strip()) for cell in row)
