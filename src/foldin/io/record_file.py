"""Reading and checking a file of ratings and events."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foldin.core.data.event_types import RATING, EventTypes, kind_of
from foldin.core.data.history import MAX_RECORDS, NO_HISTORY, RECORD
from foldin.core.data.record_batch import RecordBatch
from foldin.core.data.record_rules import (
    EVENT_WITH_RATING,
    MISSING_RATING,
    SHARED_EVENT_ID,
    describe_off_scale,
    off_scale,
    row_kinds,
    shared_event_ids,
)
from foldin.core.data.records import NO_TIME, format_time
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Array, Mask
from foldin.core.settings import Settings
from foldin.io.ids import NO_ID, read_ids
from foldin.io.numbers import read_numbers
from foldin.io.opening import open_table
from foldin.io.options import ReadOptions
from foldin.io.record_columns import RATING_TYPE, default_type, find_columns, is_by_position
from foldin.io.report import FileReport
from foldin.io.roles import RECORD_ROLES, ColumnChoices
from foldin.io.table import Column, Table, has_value
from foldin.io.times import read_times
from foldin.io.unrated import find_unrated

_RATED_EVENT = f"{EVENT_WITH_RATING}; --columns rating=- or type=- leaves one of them out"
_SHARED_ID = f"{SHARED_EVENT_ID}; --columns event_id=- leaves the ids out"
_ROWS_TO_JUDGE_ORDER = 50


def read_records(
    path: Path, options: ReadOptions, settings: Settings
) -> tuple[RecordBatch, FileReport]:
    """Read a file into validated records, and a report of what it held."""
    choices, types = ColumnChoices.parse(options.columns), settings.types
    if options.type:
        options = replace(options, type=_type_name(options.type, types))
    with open_table(path, options, lambda name: choices.knows(name, RECORD_ROLES)) as table:
        if not table.good.any():
            table.check(skip_bad_rows=False)
            raise InvalidInput("the file has no rows")
        columns = find_columns(table, choices, options.type, types)
        batch = _convert(table, columns, options, settings)
        unrated = _check_ratings(table, batch, options, settings)
        if is_by_position(table, choices) and table.separator != "::":  # MovieLens's, user first
            _refuse_swapped_ids(table, batch)
            table.form += " (user first, or else give --columns)"
        anonymous = table.good & (batch.users == NO_ID)
        _refuse_oversized_histories(table, batch, table.good & ~anonymous)
        table.check(options.skip_bad_rows)
        kept = table.good & ~anonymous
        if not kept.any():
            empty = f"{table.label(columns['user_id'])} is empty in every row"
            raise InvalidInput("every row is unrated" if unrated else empty)
        report = FileReport.of(path, table, columns)
    table.cells.clear()  # the text is as large as the records
    batch = batch.keeping(kept)
    report = replace(report, rows_without_user=int(anonymous.sum()), unrated_rows=unrated)
    return batch, count_records(batch, report)


def count_records(batch: RecordBatch, report: FileReport) -> FileReport:
    """Return the report with the batch's counts and ranges filled in."""
    kind, value, time = (batch.records[field] for field in ("kind", "value", "time"))
    is_rating, has_time = kind == RATING, time != NO_TIME
    ratings, times = _extremes(value, is_rating), _extremes(time, has_time)
    events = {name: int(np.count_nonzero(kind == kind_of(name))) for name in batch.types}
    return replace(
        report,
        users=int(np.count_nonzero(np.bincount(batch.users))),
        items=int(np.count_nonzero(np.bincount(batch.records["item"]))),
        ratings=int(np.count_nonzero(is_rating)),
        rating_range=ratings,
        events={name: count for name, count in events.items() if count},
        negative_events=int(np.count_nonzero(~is_rating & (value < 0))),
        time_span=times and (_format_time(times[0]), _format_time(times[1])),
        rows_without_time=len(time) - int(np.count_nonzero(has_time)),
    )


def _extremes(values: Array, chosen: Mask) -> tuple[Any, Any] | None:
    """The least and greatest chosen value. It copies none, as that would be the peak of memory."""
    if not chosen.any():
        return None
    among = {"where": chosen, "initial": values[chosen.argmax()]}
    return values.min(**among).item(), values.max(**among).item()


def _convert(
    table: Table, columns: dict[str, int], options: ReadOptions, settings: Settings
) -> RecordBatch:
    """Convert every row to a record, bad ones included, and mark those in the table."""

    def column(role: str) -> Column:
        return table.column(columns[role])

    def numbers(role: str) -> Array:
        if role in columns:
            return read_numbers(column(role), options.decimal)
        return np.broadcast_to(np.nan, len(table.bad))

    users = read_ids(table, columns["user_id"])
    items = read_ids(table, columns["item_id"], required=True)
    records = np.empty(len(table.bad), RECORD)
    records["item"] = items.codes
    records["time"] = (
        read_times(column("timestamp"), options.date_format) if "timestamp" in columns else NO_TIME
    )

    records["value"] = numbers("rating")
    rated = ~np.isnan(records["value"])
    default = options.type or default_type(table, columns)
    names = [default]
    records["kind"] = _kind(default)
    if "type" in columns:
        records["kind"], names = _read_kinds(column("type"), default, rated, settings.types)
    is_rating = records["kind"] == RATING
    table.refuse(rated & ~is_rating, _RATED_EVENT)
    # With no column of ratings, a row whose type is "rating" has it as its value.
    np.copyto(records["value"], numbers("value"), where=~is_rating | ("rating" not in columns))
    table.refuse(is_rating & np.isnan(records["value"]), MISSING_RATING)
    # An event with no user is a guest's, which is no mistake.
    table.refuse(is_rating & (users.codes == NO_ID), "the user is missing")

    event_ids = None
    if "event_id" in columns:
        ids = read_ids(table, columns["event_id"])
        id_codes = np.where(is_rating, NO_ID, ids.codes)
        among = table.good & (id_codes != NO_ID) & (users.codes != NO_ID)
        table.refuse(shared_event_ids(users.codes, id_codes, items.codes, among), _SHARED_ID)
        event_ids = np.array([*ids.distinct, None], object)[id_codes]
    event_types = sorted(set(names) - {RATING_TYPE})
    return RecordBatch(users.distinct, items.distinct, users.codes, records, event_types, event_ids)


def _check_ratings(
    table: Table, batch: RecordBatch, options: ReadOptions, settings: Settings
) -> int:
    """Leave out the unrated rows, and refuse those off the scale. Returns how many are unrated."""
    values, scale = batch.records["value"], settings.rating_scale
    rated = table.good & (batch.records["kind"] == RATING)
    unrated = find_unrated(values, rated, options.unrated, has_scale=bool(scale))
    table.blank |= unrated
    if scale:
        table.refuse(
            rated & off_scale(values, scale), lambda row: describe_off_scale(values[row], scale)
        )
    return int(np.count_nonzero(unrated))


def _refuse_swapped_ids(table: Table, batch: RecordBatch) -> None:
    """Raise if the supposed items outnumber the users and seldom repeat, as reviewers do."""
    rows, users, items = np.count_nonzero(table.good), len(batch.user_ids), len(batch.item_ids)
    if rows >= _ROWS_TO_JUDGE_ORDER and items > max(users, rows / 2):
        raise InvalidInput(
            f"column 1 has {users:,} different ids and column 2 has {items:,}, so the item may "
            "come first. Give each column's role in order: --columns user_id,item_id,… if the user "
            "does, or --columns item_id,user_id,… if the item does"
        )


def _read_kinds(
    column: Column, default: str, rated: Mask, types: EventTypes
) -> tuple[Array, list[str]]:
    """Each row's kind, and the types' names. A row with no type but a rating is a rating."""
    given = column.parse(lambda text: _type_name(text, types) if has_value(text) else None)
    kinds = [None if name is None else _kind(name) for name in given]
    names = [name or default for name in given]
    return row_kinds(kinds, column.codes, rated, _kind(default)), names


def _type_name(text: str, types: EventTypes) -> str:
    name = text if text in types.by_name else text.lower()
    return name if name == RATING_TYPE else types.check(name)


def _kind(name: str) -> int:
    return RATING if name == RATING_TYPE else kind_of(name)


def _refuse_oversized_histories(table: Table, batch: RecordBatch, kept: Mask) -> None:
    """Mark as bad all rows of each user who has more than `MAX_RECORDS` records."""
    for user in np.flatnonzero(np.bincount(batch.users[kept]) > MAX_RECORDS):
        rows = kept & (batch.users == user)
        try:  # repeated ratings and event ids count once, so the user may still fit
            NO_HISTORY.merged(batch.history(np.flatnonzero(rows), batch.records[rows]), add_up=True)
        except InvalidInput as error:
            table.refuse(rows, f"user {batch.user_ids[user]!r}: {error}")


def _format_time(time: np.int64) -> str:
    return str(format_time(int(time)))
