"""Reading and checking a file of items' or users' attributes."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from foldin.core.data.attributes import TIMES, Value, check_attributes
from foldin.core.errors import InvalidInput
from foldin.io.attribute_values import first_non_number, read_values
from foldin.io.ids import read_ids
from foldin.io.lists import holds_lists, parse_list
from foldin.io.opening import open_table
from foldin.io.options import ReadOptions
from foldin.io.report import FileReport
from foldin.io.roles import (
    ITEM_NAMES,
    USER_NAMES,
    ColumnChoices,
    Vocabulary,
    bare_name,
    missing_role,
    name_key,
    recognise,
)
from foldin.io.table import Column, Table

type IdRole = Literal["item_id", "user_id"]
type ChangesById = dict[str, dict[str, Value | None]]

_RESERVED = {
    name: frozenset({name_key(name)}) for name in ("title", "available", "embedding", *TIMES)
}
_VOCABULARIES: dict[IdRole, Vocabulary] = {
    "item_id": {"item_id": ITEM_NAMES | {"id"}, **_RESERVED},
    "user_id": {"user_id": USER_NAMES | {"id"}, **_RESERVED},
}
_MOVIELENS = {
    "item_id": ["item_id", "title", "genres"],
    "user_id": ["user_id", "gender", "age", "occupation", "zip"],
}
"""The columns of movies.dat and users.dat, which have no header."""
_KINDS = {bool: "boolean", int: "number", float: "number", str: "text", list: "list"}


def read_attributes(
    path: Path, id_role: IdRole, options: ReadOptions
) -> tuple[ChangesById, FileReport]:
    """Read a file into validated attribute changes by id, and a report of what it held."""
    choices = ColumnChoices.parse(options.columns)
    with open_table(path, options, lambda n: choices.knows(n, _VOCABULARIES[id_role])) as table:
        columns = _find_columns(table, choices, id_role)
        ids = read_ids(table, columns[id_role], required=True)
        attributes = {name: column for name, column in columns.items() if name != id_role}
        check_attributes(dict.fromkeys(attributes))
        rows = _rows(table, attributes, options)

        changes: ChangesById = {}
        reasons = {}
        for row in np.flatnonzero(table.good).tolist():
            try:
                checked = check_attributes(rows[row])
            except InvalidInput as error:
                reasons[row] = str(error)
            else:
                changes.setdefault(ids.distinct[ids.codes[row]], {}).update(checked)
        table.refuse(np.isin(np.arange(len(rows)), list(reasons)), reasons.__getitem__)
        table.check(options.skip_bad_rows)
        if not changes:
            raise InvalidInput("the file has no rows")

    report = replace(
        FileReport.of(path, table, columns),
        items=len(changes) if id_role == "item_id" else 0,
        users=len(changes) if id_role == "user_id" else 0,
        attributes={
            name: _kinds(changes, name, table.column(at)) for name, at in attributes.items()
        },
    )
    return changes, report


def _find_columns(table: Table, choices: ColumnChoices, id_role: IdRole) -> dict[str, int]:
    """Map the id's role, and each attribute's name, to its column."""
    usual = _MOVIELENS[id_role]
    if (
        not table.names
        and choices == ColumnChoices()
        and (table.separator, table.width) == ("::", len(usual))
    ):
        choices = ColumnChoices(ordered=usual)
    chosen, names = choices.columns(table), [] if choices.ordered else table.names or []
    # Beside a column that says it is the id, `sku` or `artist` is an attribute.
    clearest = [
        c
        for key in (name_key(id_role), "id")
        for c, name in enumerate(names)
        if name_key(name) == key
    ]
    if clearest and id_role not in chosen:
        chosen[id_role] = clearest[0]
    found = recognise(table, _VOCABULARIES[id_role] if names else {}, chosen)
    if id_role not in found:
        raise missing_role(table, id_role)
    for column, name in enumerate(map(bare_name, names)):
        if name and column not in found.values() and name not in chosen:
            if name in found:
                raise InvalidInput(
                    f"two columns are called {name!r}. "
                    f"Rename one, as in --columns other_name={column + 1}"
                )
            found[name] = column
    return dict(sorted(found.items(), key=lambda entry: entry[1]))


def _rows(table: Table, columns: dict[str, int], options: ReadOptions) -> list[dict[str, object]]:
    """Each row's attributes. An empty cell is left out, so a stored value stays as it is."""
    rows: list[dict[str, object]] = [{} for _ in table.bad]
    documents = table.documents() if table.documents else []
    for name, column in columns.items():
        key = table.label(column)
        if table.documents and name not in _RESERVED:
            values = _with_lists(name, [document.get(key) for document in documents], options)
        else:
            values = read_values(name, table.column(column), options)
        for row, value in zip(rows, values, strict=True):
            if value is not None:
                row[name] = value
        for row, document in zip(rows, documents, strict=False):
            if document.get(key, "") is None:  # JSON's null removes the attribute
                row[name] = None
    return rows


def _with_lists(name: str, values: list[object], options: ReadOptions) -> list[object]:
    """A typed column's values, with its texts split if they are lists such as `A|B`."""
    texts = [value for value in values if isinstance(value, str)]
    if (options.lists or any("|" in text for text in texts)) and holds_lists(
        name, texts, options.lists
    ):
        return [parse_list(value) if isinstance(value, str) else value for value in values]
    return values


def _kinds(changes: ChangesById, name: str, column: Column) -> str:
    """Describe the kinds of value that an attribute holds, for the report."""
    types = {type(each[name]) for each in changes.values() if each.get(name) is not None}
    kinds = {"time" if name in TIMES else _KINDS[each] for each in types}
    if kinds == {"text"} and name != "title" and (odd := first_non_number(column)):
        return f"text, as {odd[:40]!r} is not a number"
    return " or ".join(sorted(kinds)) or "empty"
