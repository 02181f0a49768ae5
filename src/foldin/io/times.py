"""Reading a column of timestamps, which may hold millions of different ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldin.core.data.records import (
    MILLISECOND,
    MILLISECONDS_FROM,
    NO_TIME,
    SECOND,
    now,
    parse_record_time,
)
from foldin.core.numeric.arrays import Longs
from foldin.io.database import connect
from foldin.io.dates import date_format, normalize_date
from foldin.io.table import Column, has_value

# A fast path for Unix times and ISO 8601. Whatever it leaves goes to `parse_record_time`.
_PLAIN_TIMES = rf"""
    SELECT CASE WHEN time BETWEEN 0 AND $now THEN time ELSE {NO_TIME} END AS time
    FROM (
        SELECT CASE
            WHEN regexp_full_match(text, '[1-9]\d{{8,12}}(\.\d+)?') THEN (
                text::DOUBLE * if(text::DOUBLE < {MILLISECONDS_FROM}, {SECOND}, {MILLISECOND})
            )::BIGINT
            WHEN regexp_full_match(text, $iso) THEN epoch_us(try_cast(text AS TIMESTAMPTZ))
        END AS time
        FROM texts
    )
"""
_ISO = r"\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[-+][01]\d(:[0-5]\d)?)?"
_ROWS_PER_QUERY = 1_000_000
"""DuckDB holds a result several times over."""


def read_times(column: Column, given_format: str | None) -> Longs:
    """Parse a column of timestamps, with `NO_TIME` for an empty cell."""
    if given_format and "%" in given_format:  # a pattern may give plain times another meaning
        return _parse_each(column, given_format)
    times, parameters = np.empty(len(column.cells), np.int64), {"now": now(), "iso": _ISO}
    with connect() as database:
        for start in range(0, len(times), _ROWS_PER_QUERY):
            rows = slice(start, start + _ROWS_PER_QUERY)
            database.register("texts", pa.table({"text": column.cells[rows]}))
            times[rows] = database.execute(_PLAIN_TIMES, parameters).fetchnumpy()["time"]
    left = times == NO_TIME
    if left.any():
        rest = Column(column.table, column.label, pc.if_else(left, column.cells, ""))
        times = np.where(left, _parse_each(rest, given_format), times)
    return times


def _parse_each(column: Column, given_format: str | None) -> Longs:
    """Parse each distinct text in Python: the slow path, which knows every spelling."""
    form = date_format(column, given_format)
    times = column.parse(
        lambda text: parse_record_time(normalize_date(text, form)) if has_value(text) else None
    )
    return np.array([NO_TIME if time is None else time for time in times], np.int64)[column.codes]
