"""Finds the role of each column in a file of ratings or events."""

import re

from foldin.core.data.event_types import DEFAULT_TYPE, EventTypes
from foldin.core.errors import InvalidInput
from foldin.io.numbers import is_number
from foldin.io.roles import (
    RECORD_ROLES,
    UNUSED,
    ColumnChoices,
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
_SAMPLE_ROWS = 1_000


def find_columns(
    table: Table, choices: ColumnChoices, given_type: str | None, types: EventTypes
) -> dict[str, int]:
    """Map each role to its column: by `--columns`, by the header, or else by the values."""
    chosen = {_role(name): column for name, column in choices.columns(table).items()}
    is_events = given_type not in (None, RATING_TYPE)
    if choices.ordered:
        found = recognise(table, {}, chosen)
    elif table.names is None and not chosen:
        found = _in_usual_order(table, "value" if is_events else "rating", types)
    else:
        found = recognise(table, RECORD_ROLES, chosen)
    for role in ("user_id", "item_id"):
        if role not in found:
            raise missing_role(table, role)
    if found["user_id"] == found["item_id"]:
        raise InvalidInput("--columns gives the user_id and the item_id the same column")

    if is_events and "type" not in found:
        if chosen.get("rating") is not None:
            raise InvalidInput("--type makes every row an event, so none can have a rating")
        found.pop("rating", None)
    elif not found.keys() & {"type", "rating", "value"}:
        if given_type == RATING_TYPE:
            raise missing_role(table, "rating")
        if not choices.ordered and "rating" not in chosen:
            _refuse_unnamed_rating(table, found)
    return found


def default_type(table: Table, columns: dict[str, int]) -> str:
    """The type of a row when neither it nor `--type` gives one.

    With a quantity column it is a purchase, so that order lines do not become clicks.
    """
    if "rating" in columns:
        return RATING_TYPE
    is_order = "value" in columns and name_key(table.label(columns["value"])) in ("quantity", "qty")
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


def _refuse_unnamed_rating(table: Table, found: dict[str, int]) -> None:
    """Raise if an unused column looks like ratings, which would otherwise become clicks."""
    for column in range(table.width):
        label = table.label(column)
        if (
            column in found.values()
            or name_key(label).endswith("id")
            or label.startswith("Unnamed")
        ):
            continue
        if table.names and not table.names[column]:  # the index of a data frame
            continue
        if mostly(_RATING.fullmatch, _sample(table, column)):
            raise InvalidInput(
                f"{label} could be ratings. If so, add rating={column + 1} to --columns; "
                "if the rows are events, give their --type, such as click"
            )


def _sample(table: Table, column: int) -> list[str]:
    return list(filter(has_value, table.cells[column][:_SAMPLE_ROWS].to_pylist()))
