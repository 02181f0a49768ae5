"""Reading the formats other than delimited text: workbooks, JSON and Parquet."""

import json
import shutil
from itertools import islice
from pathlib import Path
from typing import TextIO

import duckdb
import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Mask
from foldin.io.database import connect
from foldin.io.ids import too_large_to_be_exact
from foldin.io.layout import HEAD_LINES, KnownName, find_layout
from foldin.io.table import Table, trim

_MAX_JSON_KEYS = 1_000
_OVER_15_DIGITS = r"^-?\d{16,}$"
"""More than a spreadsheet keeps of a number."""
_DECODED = "coalesce(try(decode({0})), {0}::VARCHAR)"


def read_workbook(path: Path, name: str | None, is_known: KnownName) -> Table:
    """Read the named sheet, or else the only one, or the only one with known column names."""
    workbook = fastexcel.read_excel(path)
    sheets = [
        workbook.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
        for each in workbook.sheet_names
        if name in (None, each)
    ]
    tables = [
        _read_sheet(workbook, sheet, is_known) for sheet in sheets if sheet.height and sheet.width
    ]
    if sheets and not tables:
        raise InvalidInput("the file is empty")
    tables = [table for table in tables if any(map(is_known, table.names or []))] or tables
    if len(tables) != 1:
        raise InvalidInput(f"choose a sheet with --sheet: {', '.join(workbook.sheet_names)}")
    return tables[0]


def _read_sheet(
    workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, is_known: KnownName
) -> Table:
    columns = list(map(trim, pa.table(sheet.to_arrow()).columns))
    head = zip(*(column[:HEAD_LINES].to_pylist() for column in columns), strict=True)
    layout = find_layout(list(map(list, head)), is_known)

    def rounded(column: int) -> Mask:
        long = np.asarray(pc.match_substring_regex(columns[column], _OVER_15_DIGITS))
        if long.any():  # read as a boolean, a number has a value and text has none
            typed = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean")
            long = long & np.asarray(pa.table(typed.to_arrow())[column].is_valid())
        return long[layout.first_row :]

    return Table(
        layout.names,
        [column[layout.first_row :] for column in columns[: layout.width]],
        f"sheet {sheet.name!r}, {layout.describe()}",
        number_of=lambda row: layout.first_row + row + 1,
        rounded=rounded,
    )


def read_parquet(path: Path) -> Table:
    """Read a Parquet file as text, keeping its typed rows available as `documents`."""
    with connect() as database:
        texts = (
            _parquet(database, path).select("coalesce(COLUMNS(*)::VARCHAR, '')").to_arrow_table()
        )
    schema, height = pq.read_schema(path), len(texts)

    def rounded(column: int) -> Mask:
        if not pa.types.is_floating(schema.types[column]):
            return np.zeros(height, np.bool_)
        return too_large_to_be_exact(pq.read_table(path, columns=[schema.names[column]])[0])

    def documents() -> list[dict[str, object]]:
        with connect() as database:
            objects = _parquet(database, path).set_alias("each").select("to_json(each)")
            rows = [json.loads(text) for (text,) in objects.fetchall()]
        # Null and NaN are empty cells here. They do not ask to remove an attribute.
        return [
            {key: cell for key, cell in row.items() if cell is not None and cell == cell}
            for row in rows
        ]

    return Table(schema.names, texts.columns, "Parquet", documents=documents, rounded=rounded)


def _parquet(database: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    """A Parquet file's rows, with bytes as text: some writers do not mark their strings as such."""
    rows = database.read_parquet(str(path))
    forms = {"BLOB": _DECODED, "BLOB[]": f"list_transform({{0}}, lambda x: {_DECODED.format('x')})"}
    names = ['"' + name.replace('"', '""') + '"' for name in rows.columns]
    return rows.select(
        ", ".join(
            f"{forms.get(str(kind), '{0}').format(name)} AS {name}"
            for name, kind in zip(names, rows.types, strict=True)
        )
    )


def read_json(file: TextIO, scratch: Path, *, lines: bool) -> Table:
    """Read JSON objects, with a column for each key.

    With `lines`, a line that cannot be parsed is a bad row, and does not fail the file.
    """
    path = scratch / "body"
    with path.open("w", encoding="utf-8", newline="") as copy:
        shutil.copyfileobj(file, copy)
    with connect() as database:
        objects = database.sql(
            "SELECT CASE json_type(json) WHEN 'OBJECT' THEN json(json) END AS json "
            "FROM read_json_objects(?, format = ?, ignore_errors = ?)",
            params=[str(path), "newline_delimited" if lines else "auto", lines],
        ).to_arrow_table()
        database.register("objects", objects)
        keys = "SELECT DISTINCT unnest(json_keys(json)) AS name FROM objects ORDER BY name"
        names = [name for (name,) in database.execute(keys).fetchall()]
        if not names:
            raise InvalidInput("expected JSON objects: one a line, or an array in a .json file")
        if len(names) > _MAX_JSON_KEYS:
            raise InvalidInput(f"the objects have more than {_MAX_JSON_KEYS:,} different keys")
        pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
        cells = ", ".join(f"coalesce(cells[{index + 1}], '')" for index in range(len(names)))
        query = f"SELECT {cells} FROM (SELECT json_extract_string(json, ?) AS cells FROM objects)"
        texts = database.sql(query, params=[pointers]).to_arrow_table()

    def line_of(row: int) -> int:
        with path.open(encoding="utf-8") as copy:
            filled = (number for number, line in enumerate(copy, 1) if line.strip())
            return next(islice(filled, row, None), row + 1)

    table = Table(
        names,
        texts.columns,
        "JSON Lines" if lines else "JSON",
        unit="line" if lines else "record",
        number_of=line_of if lines else lambda row: row + 1,
        documents=lambda: [json.loads(text or "{}") for text in objects["json"].to_pylist()],
    )
    table.blank[:] = False
    table.refuse(objects["json"].is_null().to_numpy(), "this is not a JSON object")
    return table
