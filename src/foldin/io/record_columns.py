"""Finds the role of each column in a file of ratings or events."""

import re

import numpy as np
import pyarrow.compute as pc

from foldin.core.data.event_types import DEFAULT_TYPE, EventTypes
from foldin.core.errors import InvalidInput
from foldin.io.numbers import is_number
from foldin.io.roles import (
    QUANTITY_NAMES,
    RECORD_ROLES,
    UNUSED,
    ColumnChoices,
    bare_name,
    describe_columns,
    missing_role,
    name_key,
    recognise,
)
from foldin.io.table import Table, has_value, mostly

RATING_TYPE = "rating"
"""What `--type` or a type column says for a row that is a rating."""

_UNIX = re.compile(r"\d{8,13}([.,]\d+)?")
_DATE = re.compile(r"^(\d{4}|\d\d?)([-/. ])(\d\d?|[A-Za-z]{3,9})\2\d{1,4}([T ,]|$)|\d, \d{4}")
_RATING = re.compile(r"[-+−]?(100|\d\d?)([.,]\d+)?")
_NO_STRENGTH = re.compile(
    r"(?i:(?<!pa)id|number|code|index|price|cost|year|position)$"
    r"|(\b|_)(?i:no|age)\.?$|[a-z]No$|^Unnamed"
)
"""The name of a column whose numbers identify or describe something, and are no event's value."""
_EMAIL = {"user_id": frozenset({"email", "customeremail"})}
_SAMPLE_ROWS = 1_000


def find_columns(
    table: Table, choices: ColumnChoices, given_type: str | None, types: EventTypes
) -> dict[str, int]:
    """Map each role to its column: by `--columns`, by the header, or else by the values."""
    chosen = {_role(name): column for name, column in choices.columns(table).items()}
    is_events = given_type not in (None, RATING_TYPE)
    if choices.ordered:
        found = recognise(table, {}, chosen)
    elif is_by_position(table, choices):
        found = _in_usual_order(table, "value" if is_events else "rating", types)
        if "rating" in found and not given_type:
            _refuse_counts_as_ratings(table, found["rating"])
    else:
        found = recognise(table, RECORD_ROLES, chosen)
        if "user_id" not in found:
            found = recognise(table, _EMAIL, chosen | found)
    for role in ("user_id", "item_id"):
        if role not in found:
            raise missing_role(table, role)
    if found["user_id"] == found["item_id"]:
        raise InvalidInput("--columns gives the user_id and the item_id the same column")

    recognised = dict(found)
    if given_type and "type" in found.keys() - chosen and _gives_way(table, found["type"], types):
        del found["type"]
    if is_events and "type" not in found:
        if chosen.get("rating") is not None:
            raise InvalidInput("--type makes every row an event, so none can have a rating")
        found.pop("rating", None)
    elif given_type == RATING_TYPE and not found.keys() & {"type", "rating", "value"}:
        raise missing_role(table, "rating")
    if not choices.ordered and not (recognised | chosen).keys() & {"rating", "value"}:
        _refuse_unused_numbers(table, recognised, is_events or "type" in found)
    has_events = "type" in found or "rating" not in found
    if has_events and "value" in found.keys() - chosen:
        _refuse_placeholder_values(table, found["value"])
    return found


def is_by_position(table: Table, choices: ColumnChoices) -> bool:
    """Whether neither a header nor `--columns` says which column is which."""
    return table.names is None and choices == ColumnChoices()


def default_type(table: Table, columns: dict[str, int]) -> str:
    """The type of a row when neither it nor `--type` gives one.

    With a quantity column it is a purchase, so that order lines do not become clicks.
    """
    if "rating" in columns:
        return RATING_TYPE
    is_order = "value" in columns and name_key(table.label(columns["value"])) in QUANTITY_NAMES
    return "purchase" if is_order else DEFAULT_TYPE


def _role(name: str) -> str:
    """The role that a name in `--columns` means. Any of its usual names will do."""
    for role, names in RECORD_ROLES.items():
        if name_key(name) in names:
            return role
    raise InvalidInput(
        f"--columns: {name!r} is not a role. Use {', '.join(RECORD_ROLES)} or {UNUSED}"
    )


def _in_usual_order(table: Table, number_role: str, types: EventTypes) -> dict[str, int]:
    """Find the roles in a file with no header: the user, the item, then the rest by value."""
    samples = [_sample(table, column) for column in range(table.width)]
    inferred = [_infer_role(texts, number_role, types) for texts in samples]
    roles = ["user_id", "item_id", *inferred[2:]]
    found = {role: column for column, role in enumerate(roles) if role}
    unclear = (
        len(found) != sum(map(bool, samples))
        or "type" in inferred[:2]
        or any(mostly(_DATE.search, texts) for texts in samples[:2])
        # A first row with no digit in it may be a header whose names are not known.
        or not any(re.search(r"\d", texts[0]) for texts in samples if texts)
    )
    if unclear:
        raise InvalidInput(
            f"cannot tell which column is which: {describe_columns(table)}. Give each one's role "
            "in order, as in --columns user_id,item_id,rating,timestamp"
        )
    return found


def _infer_role(texts: list[str], number_role: str, types: EventTypes) -> str | None:
    if mostly(lambda text: text.lower() in (*types.by_name, RATING_TYPE), texts):
        return "type"
    if mostly(lambda text: _UNIX.fullmatch(text) or _DATE.search(text), texts):
        return "timestamp"
    is_plausible = _RATING.fullmatch if number_role == "rating" else is_number
    return number_role if mostly(is_plausible, texts) else None


def _gives_way(table: Table, column: int, types: EventTypes) -> bool:
    """Whether `--type` replaces a type column, rather than fills its gaps. Raises if unclear."""
    texts = pc.unique(table.cells[column].filter(table.good)).to_pylist()
    names = {name.lower() for name in (*types.by_name, RATING_TYPE)}
    known = sorted(names & {text.lower() for text in texts})
    if known and not all(map(has_value, texts)):
        return False
    if len(known) > 1:
        raise InvalidInput(
            f"{table.label(column)} has the types {', '.join(known)}, which --type would replace. "
            "Leave --type out to keep them, or add --columns type=- to replace them"
        )
    return True


def _refuse_counts_as_ratings(table: Table, column: int) -> None:
    """Raise if numbers gather at the bottom of their range, as counts do and ratings do not."""
    texts = [text for text in _sample(table, column) if re.fullmatch(r"-?\d+([.,]\d+)?", text)]
    numbers = [float(text.replace(",", ".")) for text in texts] or [-1]
    low, median, top = np.percentile(numbers, [10, 50, 100])
    if low >= 0 and median <= max(1, 0.4 * top):
        raise InvalidInput(
            f"{table.label(column)} could be counts or ratings. For counts, give the events' "
            "--type, such as click; for ratings, give --type rating"
        )


def _refuse_unused_numbers(table: Table, found: dict[str, int], is_events: bool) -> None:
    """Raise if an unused column could hold the rows' ratings or values, which would be lost."""
    for column in range(table.width):
        label = table.label(column)
        is_index = table.names and not table.names[column]  # as a data frame writes it
        if column in found.values() or is_index or _NO_STRENGTH.search(bare_name(label)):
            continue
        if mostly(lambda text: is_number(text) and not _UNIX.match(text), _sample(table, column)):
            as_ratings = "" if is_events else f"ratings (rating={column + 1}), "
            raise InvalidInput(
                f"{label} could be {as_ratings}the events' values (value={column + 1}) "
                "or of no use (value=-). Add one of those to --columns"
            )


def _refuse_placeholder_values(table: Table, column: int) -> None:
    """Raise if most values are 0: some programs write that for none, and it voids an event."""
    if mostly(re.compile(r"0([.,]0+)?").fullmatch, table.cells[column][:_SAMPLE_ROWS].to_pylist()):
        raise InvalidInput(
            f"{table.label(column)} is mostly 0, and an event with that value does not count. "
            f"If 0 means no value, add value=- to --columns; otherwise add value={column + 1}"
        )


def _sample(table: Table, column: int) -> list[str]:
    return list(filter(has_value, table.cells[column][:_SAMPLE_ROWS].to_pylist()))
