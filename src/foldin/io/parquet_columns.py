"""Converts a Parquet row group to an export's columns, refusing what could be misread."""

from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as arrow

from foldin.core.data.event_types import DEFAULT_TYPE, EventTypes
from foldin.core.data.record_rules import (
    EVENT_WITH_RATING,
    check_numbers,
    describe_off_scale,
    off_scale,
)
from foldin.core.data.records import (
    ID_FORMS,
    MILLISECOND,
    MILLISECONDS_FROM,
    SECOND,
    TIME_FORMS,
    parse_id,
    parse_record_time,
)
from foldin.core.errors import InvalidInput
from foldin.io.backup import RECORD_SCHEMA
from foldin.io.ids import too_large_to_be_exact
from foldin.io.roles import RECORD_ROLES, name_key
from foldin.io.table import distinct_texts

_TIME = RECORD_SCHEMA.field("timestamp").type
_PANDAS_INDEX = "__index_level_0__"
_OTHER_LAYOUTS = "`foldin import` reads other layouts"


def as_exported(
    group: arrow.ParquetFileFragment, types: EventTypes, scale: tuple[float, float] | None
) -> pa.Table:
    """Read and validate a row group, with the keys in its path, as a `RECORD_SCHEMA` table."""
    in_path, in_file = arrow.get_partition_keys(group.partition_expression), group.physical_schema
    _check_names(dict.fromkeys([*in_file.names, *in_path]))
    table = group.to_table(columns=[name for name in RECORD_SCHEMA.names if name in in_file.names])

    def column(name: str, read: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> pa.ChunkedArray:
        if name in in_file.names:
            cells = table[name]
        else:
            cells = pa.chunked_array([pa.repeat(in_path.get(name), len(table))])
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        try:
            return read(cells)
        except InvalidInput as error:
            raise InvalidInput(f"--parquet has a bad {name}: {error}") from None
        except pa.ArrowException:
            raise InvalidInput(f"--parquet has a {name} that cannot be read as one") from None

    ratings = column("rating", _numbers)
    type_names = column("type", _texts)
    for name in type_names.drop_null().unique().to_pylist():
        types.check(name)
    if not _all(pc.or_(ratings.is_null(), type_names.is_null())):
        raise InvalidInput(f"--parquet has a row with a type and a rating: {EVENT_WITH_RATING}")
    for rating in _extremes(ratings):
        if scale and off_scale(np.array(rating), scale):
            raise InvalidInput(f"--parquet has a bad rating: {describe_off_scale(rating, scale)}")
    columns = {
        "user_id": column("user_id", _ids),
        "item_id": column("item_id", _ids),
        "type": type_names,
        "rating": ratings,
        "value": column("value", _numbers),
        "timestamp": column("timestamp", _times),
        "event_id": column("event_id", _texts),
    }
    return pa.table(columns, RECORD_SCHEMA)


def _check_names(names: Collection[str]) -> None:
    """Refuse column names that lack the ids, or that suggest data which would be ignored."""
    if "user_id" not in names or "item_id" not in names:
        raise InvalidInput(
            f"--parquet needs the columns user_id and item_id, and has {', '.join(names)}. "
            + _OTHER_LAYOUTS
        )
    unread = [name for name in names if name not in (*RECORD_SCHEMA.names, _PANDAS_INDEX)]
    renames = [
        f"{name} to {role}"
        for name in unread
        for role, spellings in RECORD_ROLES.items()
        if role not in names and name_key(name) in spellings
    ]
    if renames:
        raise InvalidInput(
            f"--parquet reads columns by exact name: rename {', '.join(renames)}. {_OTHER_LAYOUTS}"
        )
    if unread and "rating" not in names and "type" not in names:
        raise InvalidInput(
            f"--parquet would ignore {', '.join(unread)}, and take every row for a {DEFAULT_TYPE}: "
            f"give it a rating or a type column. {_OTHER_LAYOUTS}"
        )


def _texts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast a column to text, with null for empty text.

    Whole floats become integers, since pandas stores integers as floats in a column with gaps.
    """
    if pa.types.is_boolean(cells.type):
        raise InvalidInput(f"it must be {ID_FORMS}")
    if pa.types.is_floating(cells.type):
        cells = _without_nan(cells)
        if not _all(pc.equal(pc.floor(cells), cells)) or too_large_to_be_exact(cells).any():
            raise InvalidInput("it is a fraction, or too large to be exact. Store it as text")
        cells = cells.cast(pa.int64())
    cells = cells.cast(pa.string())
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _ids(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = _texts(cells)
    for text in cells.unique().to_pylist():
        parse_id(text or "")
    return cells


def _numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = cells.cast(pa.float64())
    check_numbers(cells.drop_null().to_numpy())
    return cells


def _times(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert timestamps, ISO 8601 text or Unix times. Of numbers, the extremes are validated."""
    if pa.types.is_temporal(cells.type):
        times = cells.cast(_TIME, safe=False)
        for microseconds in _extremes(times.cast(pa.int64())):
            parse_record_time(microseconds / SECOND)
        return times
    if pa.types.is_boolean(cells.type):
        raise InvalidInput(f"it must be {TIME_FORMS}")
    try:
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        texts, places = distinct_texts(cells.cast(pa.string()).fill_null(""))
        parsed = pa.array([parse_record_time(text) if text else None for text in texts], _TIME)
        return pa.chunked_array([parsed.take(places)])
    return _unix_times(_without_nan(numbers))


def _unix_times(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    extremes = _extremes(numbers)
    if extremes and all(1900_01_01 <= each <= 2099_12_31 for each in extremes):
        raise InvalidInput(f"{extremes[0]:.0f} may be a date or Unix seconds. Store it as a time")
    in_seconds = pc.less(pc.abs(numbers), MILLISECONDS_FROM)
    for each in (*extremes, *_extremes(numbers.filter(in_seconds))):
        parse_record_time(each)
    microseconds = pc.round(pc.multiply(numbers, pc.if_else(in_seconds, SECOND, MILLISECOND)))
    return microseconds.cast(pa.int64()).cast(_TIME)


def _without_nan(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_nan(cells), None, cells)


def _extremes(cells: pa.ChunkedArray) -> list[float]:
    return [each for each in pc.min_max(cells).as_py().values() if each is not None]


def _all(holds: pa.ChunkedArray) -> bool:
    return bool(pc.all(holds, min_count=0).as_py())
