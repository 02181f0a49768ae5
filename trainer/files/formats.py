"""Reading the formats other than delimited text: workbooks, JSON and Parquet."""

import json
import shutil
from itertools import islice
from pathlib import Path
from typing import TextIO

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from core.errors import InvalidInput
from trainer.files.database import connect
from trainer.files.layout import HEAD_LINES, KnownName, find_layout
from trainer.files.table import Table

_MAX_JSON_KEYS = 1_000


def read_workbook(path: Path, name: str | None, is_known: KnownName) -> Table:
    workbook = fastexcel.read_excel(path)
    sheets = [
        workbook.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
        for each in workbook.sheet_names
        if name in (None, each)
    ]
    filled = [sheet for sheet in sheets if sheet.height and sheet.width]
    if len(filled) > 1 or not sheets:
        raise InvalidInput(f"choose a sheet with --sheet: {', '.join(workbook.sheet_names)}")
    if not filled:
        raise InvalidInput("the file is empty")
    columns = [
        pc.utf8_trim_whitespace(column.fill_null(""))
        for column in pa.table(filled[0].to_arrow()).columns
    ]
    head = zip(*(column[:HEAD_LINES].to_pylist() for column in columns), strict=True)
    layout = find_layout(list(map(list, head)), is_known)
    return Table(
        layout.names,
        [column[layout.first_row :] for column in columns[: layout.width]],
        f"sheet {filled[0].name!r}, {layout.describe()}",
        number_of=lambda row: layout.first_row + row + 1,
    )


def read_parquet(path: Path) -> Table:
    with connect() as database:
        query = "SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM read_parquet(?)"
        texts = database.sql(query, params=[str(path)]).to_arrow_table()

    def documents() -> list[dict[str, object]]:
        with connect() as database:
            query = "SELECT to_json(each) FROM read_parquet(?) AS each"
            rows = [json.loads(text) for (text,) in database.execute(query, [str(path)]).fetchall()]
        # A null here is an empty cell. It does not ask to remove an attribute.
        return [{name: value for name, value in row.items() if value is not None} for row in rows]

    return Table(pq.read_schema(path).names, texts.columns, "Parquet", documents=documents)


def read_json(file: TextIO, scratch: Path, *, lines: bool) -> Table:
    """One object a line, or else one array of objects."""
    path = scratch / "body"
    with path.open("w", encoding="utf-8", newline="") as copy:
        shutil.copyfileobj(file, copy)
    with connect() as database:
        objects = database.sql(
            "SELECT CASE json_type(json) WHEN 'OBJECT' THEN json END AS json "
            "FROM read_json_objects(?, format = ?, ignore_errors = ?)",
            params=[str(path), "newline_delimited" if lines else "array", lines],
        ).to_arrow_table()
        database.register("objects", objects)
        keys = "SELECT DISTINCT unnest(json_keys(json)) AS name FROM objects ORDER BY name"
        names = [name for (name,) in database.execute(keys).fetchall()]
        if not 0 < len(names) <= _MAX_JSON_KEYS:
            raise InvalidInput(
                f"expected JSON objects, with 1 to {_MAX_JSON_KEYS:,} different keys"
            )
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
