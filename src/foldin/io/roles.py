"""Matches columns to roles, such as `user_id`: by their usual names, or as `--columns` says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from foldin.core.errors import InvalidInput
from foldin.io.table import Table

UNUSED = "-"
type Vocabulary = Mapping[str, frozenset[str]]
"""For each role, the column names that mean it, in the form that `name_key` gives."""


def _names(words: str, endings: str = "") -> frozenset[str]:
    return frozenset(word + end for word in words.split() for end in ["", *endings.split()])


USER_NAMES = _names(
    "user customer visitor member client account reader listener reviewer shopper buyer",
    "id no number key",
) | _names("uid username")
ITEM_NAMES = _names(
    "item movie film product article book song track video artist game anime joke content post "
    "business recipe",
    "id no number key code",
) | _names("iid sku asin isbn stockcode lineitemsku")
QUANTITY_NAMES = _names("quantity qty", "ordered purchased") | _names("lineitemquantity")
RECORD_ROLES: Vocabulary = {
    "user_id": USER_NAMES,
    "item_id": ITEM_NAMES,
    "rating": _names("rating ratings stars score starrating userrating bookrating overall"),
    "timestamp": _names(
        "timestamp time date datetime ts unixtime createdat ratedat occurredat eventtime eventdate "
        "eventtimestamp invoicedate orderdate purchasedate reviewdate ratingdate ratingtimestamp",
        "utc ms",
    ),
    "type": _names(
        "type event eventtype eventname action interaction interactiontype feedbacktype"
    ),
    "value": _names("value eventvalue count plays playcount") | QUANTITY_NAMES,
    "event_id": _names("eventid"),
}


def name_key(name: str) -> str:
    """A name without case or punctuation, so that `User ID`, `userId` and `user_id` are equal."""
    return re.sub(r"[\W_]", "", bare_name(name)).casefold()


def bare_name(name: str) -> str:
    """A column's name without the type that RecBole adds, as in `user_id:token`."""
    return re.sub(r":(token|float)(_seq)?$", "", name)


@dataclass(frozen=True)
class ColumnChoices:
    """What `--columns` says: `ROLE=COLUMN,…`, or else every column's role in order."""

    named: dict[str, str] = field(default_factory=dict)
    ordered: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str | None) -> Self:
        entries = [entry.strip() for entry in text.split(",")] if text else []
        pairs = [entry.partition("=") for entry in entries if "=" in entry]
        if pairs and len(pairs) < len(entries):
            raise InvalidInput(
                "--columns takes either names, as in user_id=Customer,item_id=SKU, "
                "or every column's role in order, as in user_id,item_id,-,rating"
            )
        named = {role.strip(): column.strip() or UNUSED for role, _, column in pairs}
        roles = [role.strip() for role, _, _ in pairs] or [e for e in entries if e != UNUSED]
        if len(set(roles)) < len(roles):
            raise InvalidInput("--columns names a role twice")
        return cls(named, [] if pairs else entries)

    def knows(self, name: str, vocabulary: Vocabulary) -> bool:
        """Whether a cell with this text suggests that its row is the header."""
        key = name_key(name)
        given = map(name_key, [*self.named.values(), *self.ordered])
        return any(key in names for names in vocabulary.values()) or (
            bool(key) and not key.isdigit() and key in given
        )

    def columns(self, table: Table) -> dict[str, int | None]:
        """The column that was chosen for each role; None for a role that was switched off."""
        if self.ordered and len(self.ordered) != table.width:
            raise InvalidInput(
                f"--columns lists {len(self.ordered)} columns, but the file has {table.width}. "
                f"Write {UNUSED} for one to leave out"
            )
        return {role: index for index, role in enumerate(self.ordered) if role != UNUSED} | {
            role: None if name == UNUSED else _find(table, name)
            for role, name in self.named.items()
        }


def recognise(
    table: Table, vocabulary: Vocabulary, chosen: Mapping[str, int | None]
) -> dict[str, int]:
    """The chosen columns, and for each other role the one column whose name means it."""
    found = {role: column for role, column in chosen.items() if column is not None}
    for role in [role for role in vocabulary if role not in chosen]:
        candidates = [
            column
            for column, name in enumerate(table.names or [])
            if name_key(name) in vocabulary[role] and column not in chosen.values()
        ]
        if len(candidates) > 1:
            labels = [table.label(column) for column in candidates]
            choice = labels[0] if labels[0] != labels[1] else candidates[0] + 1
            raise InvalidInput(
                f"{' and '.join(labels)} could each be the {role}. "
                f"Choose one, as in --columns {role}={choice}"
            )
        if candidates:
            found[role] = candidates[0]
    return found


def missing_role(table: Table, role: str) -> InvalidInput:
    """The error for a required role that no column has."""
    return InvalidInput(
        f"cannot tell which column is the {role}: {describe_columns(table)}. "
        f"Give its name or number with --columns {role}=COLUMN"
    )


def _find(table: Table, name: str) -> int:
    """The column with this name, or else with this number, counted from 1."""
    names = table.names or []
    matches = [column for column, each in enumerate(names) if each == name] or [
        column for column, each in enumerate(names) if name_key(each) == name_key(name)
    ]
    if len(matches) == 1:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= table.width:
        return int(name) - 1
    raise InvalidInput(
        f"--columns: {name!r} is not the name of one column: {describe_columns(table)}"
    )


def describe_columns(table: Table) -> str:
    if table.names:
        return f"the columns are {', '.join(name[:40] for name in table.names[:30])}"
    first = [cells[0].as_py()[:40] for cells in table.cells[:30] if len(cells)]
    return f"no header was found, and the first row is {first}"
