"""Reading delimited text."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import duckdb
import pyarrow as pa

from foldin.core.errors import InvalidInput
from foldin.io.database import connect
from foldin.io.layout import (
    HEAD_LINES,
    SEPARATORS,
    Dialect,
    KnownName,
    Row,
    find_layout,
    find_separator,
)
from foldin.io.options import ReadOptions
from foldin.io.table import BadRow, Table, trim

_REJECTS = """
    SELECT line, min(line_byte_position), min(trim(csv_line, chr(10))),
           bool_or(error_type = 'UNQUOTED VALUE'), bool_or(error_type = 'LINE SIZE OVER MAXIMUM')
    FROM reject_errors GROUP BY line ORDER BY line
"""
_ROWS_PER_BATCH = 131_072
_SHORT_LINE = 1_000
"""DuckDB reports a rejected record of this many characters in full."""
_NO_QUOTES = "(--no-quotes reads quotes as text)"
_QUOTED_OR_WORD = re.compile(r'(?:"[^"]*")+(?=\s|$)|\S+')


@dataclass(frozen=True)
class _Body:
    """A UTF-8 copy of a file's rows, without the titles and the header above them."""

    path: Path
    dialect: Dialect
    width: int
    first_line: int

    def line_of_record(self, record: int) -> int:
        """The file's line for one of DuckDB's record numbers. A record may take several lines."""
        return next(line for number, line, _ in self._records() if number == record)

    def line_of_row(self, row: int, rejected: set[int]) -> int:
        """The file's line for a table row. The table lacks empty lines and `rejected` records."""
        lines = (
            line
            for number, line, cells in self._records()
            if number not in rejected and (cells or self.width == 1)
        )
        return next(islice(lines, row, None), self.first_line + row)

    def runs_on(self, position: int) -> bool:
        """Whether the record at a byte position, counted from 1, goes past its first line."""
        with self.path.open("rb") as file:
            file.seek(max(position - 1, 0))
            lines = [line.decode(errors="replace") for line in islice(filter(bytes.strip, file), 2)]
        return len(list(self.dialect.split(lines))) < len(lines)

    def _records(self) -> Iterator[tuple[int, int, Row]]:
        with self.path.open(encoding="utf-8") as file:
            for number, (before, cells) in enumerate(self.dialect.split(file), 1):
                yield number, self.first_line + before, cells


def read_delimited(file: TextIO, scratch: Path, options: ReadOptions, is_known: KnownName) -> Table:
    """Detect the separator and the header from the first lines, then parse the whole file."""
    head = list(islice(file, HEAD_LINES))
    separator = _given(options.separator) or find_separator(head, options.no_quotes, is_known)
    dialect = Dialect(separator, options.no_quotes)
    if separator == " ":
        head = list(map(_single_spaced, head))
    rows = list(dialect.split(head))
    layout = find_layout([cells for _, cells in rows], is_known)
    above = rows[layout.first_row][0] if layout.first_row < len(rows) else len(head)

    body = _Body(scratch / "body", dialect, layout.width, above + 1)
    with body.path.open("w", encoding="utf-8", newline="") as copy:
        copy.writelines(head[above:])
        if separator == " ":
            copy.writelines(map(_single_spaced, file))
        else:
            shutil.copyfileobj(file, copy)
    form = f"separated by {SEPARATORS.get(separator, repr(separator))}, {layout.describe()}"
    return _parse(body, layout.names, form)


def _parse(body: _Body, names: list[str] | None, form: str) -> Table:
    with connect() as database:
        # Everything is given and all is text: left to guess, DuckDB misreads values and drops rows.
        batches = database.read_csv(
            str(body.path),
            columns={f"c{column}": "VARCHAR" for column in range(body.width)},
            sep=body.dialect.separator,
            quotechar=body.dialect.quote,
            escapechar=body.dialect.quote,
            lineterminator=duckdb.CSVLineTerminator.LINE_FEED,
            header=False,
            auto_detect=False,
            store_rejects=True,
        ).to_arrow_reader(_ROWS_PER_BATCH)
        columns = pa.Table.from_batches(map(_trimmed, batches), batches.schema).columns
        rejects = database.execute(_REJECTS).fetchall()

    unreadable = []
    for record, position, text, misquoted, too_long in rejects:
        # Skipping a record of several lines could take good rows with it. `text` is only its start.
        if "\n" in text or (len(text) > _SHORT_LINE and body.runs_on(position)):
            line = body.line_of_record(record)
            raise InvalidInput(f"line {line}: a quote is never closed in its row {_NO_QUOTES}")
        if text.replace(body.dialect.separator, "").strip():
            unreadable.append((record, text, misquoted, too_long))
    rejected = {record for record, *_ in rejects}
    return Table(
        names,
        columns,
        form,
        unit="line",
        number_of=lambda row: body.line_of_row(row, rejected),
        separator=body.dialect.separator,
        unreadable=len(unreadable),
        bad_row_examples=[_bad_row(body, *each) for each in unreadable[:1]],
    )


def _trimmed(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A trimmed copy of a batch. Sharing even one buffer would keep DuckDB's batch in memory."""
    columns = [pa.concat_arrays([trim(cells)]) for cells in batch.columns]
    return pa.record_batch(columns, batch.schema)


def _bad_row(body: _Body, record: int, text: str, misquoted: bool, too_long: bool) -> BadRow:
    if too_long:
        reason = "is longer than 2 MB"
    elif misquoted:
        reason = f"has a misplaced quote {_NO_QUOTES}"
    else:
        reason = f"does not have {body.width} columns"
    return BadRow(body.line_of_record(record), f"{text[:80]!r} {reason}")


def _given(separator: str | None) -> str | None:
    """Validate `--separator`, and translate `tab` and `space`."""
    if not separator:
        return None
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) > 4 or set(separator) & set('"\r\n'):
        raise InvalidInput("--separator must be `tab`, `space`, or up to 4 characters such as ;")
    return separator


def _single_spaced(line: str) -> str:
    """Reduce the spaces that align a line's columns to one between each two."""
    return " ".join(_QUOTED_OR_WORD.findall(line) if '"' in line else line.split()) + "\n"
