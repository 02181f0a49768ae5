"""Training from Parquet with an export's columns. Each part reads some row groups, and passes
every record on to the part of its user."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as arrow

from core.errors import InvalidInput
from core.event_types import DEFAULT_TYPE, EventTypes
from core.history import NO_HISTORY
from core.model.model import Model
from core.records import (
    MAX_CLOCK_SKEW,
    MAX_MAGNITUDE,
    MILLISECONDS_FROM,
    SECOND,
    now,
    parse_id,
)
from core.settings import Settings
from core.store.base import ABSENT, Store
from core.store.ledger import Ledger
from core.store.mirror import Mirror
from core.user import User
from trainer.dataset import SplitDataset, Users, pack_users
from trainer.files import backup
from trainer.files.batch import Batch
from trainer.files.table import distinct
from trainer.parts import Parts


class ParquetSource:
    """The store gets the model, and the ids of items that it lacks. Its users are left alone."""

    writes: int | None = None

    def __init__(self, store: Store, settings: Settings, place: str, numbers: Parts[int]) -> None:
        self._store, self._types, self._place, self._numbers = store, settings.types, place, numbers

    def read(self) -> SplitDataset:
        groups, count = _row_groups(self._place), self._numbers.count
        tables = self._numbers.map(partial(_read, groups=groups, count=count, types=self._types))
        batches = tables.exchange().map(pa.concat_tables).map(_batch).kept()

        item_ids = sorted(set().union(*batches.map(lambda batch: batch.item_ids).gather()))
        mirror = Mirror(self._store)
        mirror.sync_catalogue()
        codes = Ledger(mirror, self._types).item_codes(list(map(parse_id, item_ids)))
        users = batches.map(partial(_users, codes=dict(zip(item_ids, codes.tolist(), strict=True))))
        return SplitDataset(users.fixed(), mirror.live.catalogue, self._types)

    def publish_vectors(self, dataset: SplitDataset, model: Model, version: str) -> None:
        """None: they must fit the store's own histories, which the service folds in as needed."""


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = re.sub(r"://\S*@", "://", " ".join(str(error).split()))  # a URL may hold a key
        missing = "there is no " if isinstance(error, FileNotFoundError) else ""
        raise InvalidInput(f"--parquet cannot be read: {missing}{reason}") from None


def _row_groups(place: str) -> list[arrow.ParquetFileFragment]:
    if "://" not in place:
        path = Path(place).expanduser().absolute()
        place = str(path / backup.RECORDS if (path / backup.MANIFEST).exists() else path)
    with _reading():
        files = sorted(arrow.dataset(place).get_fragments(), key=lambda file: file.path)
        groups = [group for file in files for group in file.split_by_row_group()]
    if not any(group.row_groups[0].num_rows for group in groups):
        raise InvalidInput("--parquet holds no records")
    return groups


def _read(
    number: int, groups: list[arrow.ParquetFileFragment], count: int, types: EventTypes
) -> list[pa.Table]:
    own = groups[number * len(groups) // count : (number + 1) * len(groups) // count]
    with _reading():
        table = pa.concat_tables([backup.RECORD_SCHEMA.empty_table(), *map(_as_exported, own)])
    _check(table, types)
    user_ids, users = distinct(table["user_id"])
    parts = np.array([zlib.crc32(each.encode()) % count for each in user_ids], np.int32)[users]
    return [table.filter(parts == to) for to in range(count)]


def _as_exported(group: arrow.ParquetFileFragment) -> pa.Table:
    schema, names = backup.RECORD_SCHEMA, group.physical_schema.names
    if not {"user_id", "item_id"} <= set(names):
        raise InvalidInput(
            f"--parquet needs the columns user_id and item_id, and has {', '.join(names)}. "
            "`foldin import` reads other layouts"
        )
    table = group.to_table(columns=[name for name in schema.names if name in names])
    columns = {
        name: table[name] if name in names else pa.nulls(len(table)) for name in schema.names
    }
    time = columns["timestamp"]
    if pa.types.is_integer(time.type) or pa.types.is_floating(time.type):
        time = time.cast(pa.float64(), safe=False)
        unit = pc.if_else(pc.less(pc.abs(time), MILLISECONDS_FROM), SECOND, 1000)
        columns["timestamp"] = pc.round(pc.multiply(time, unit)).cast(pa.int64())
    elif pa.types.is_timestamp(time.type):
        columns["timestamp"] = time.cast(schema.field("timestamp").type, safe=False)
    table = pa.table(columns).cast(schema)
    # A row with neither a type nor a rating is an event of the usual type, as over HTTP.
    usual = pc.if_else(table["rating"].is_null(), DEFAULT_TYPE, None)
    return table.set_column(schema.names.index("type"), "type", pc.coalesce(table["type"], usual))


def _check(table: pa.Table, types: EventTypes) -> None:
    for name in ("user_id", "item_id"):
        if table[name].null_count:
            raise InvalidInput(f"--parquet has a row with no {name}")
    for name in ("rating", "value"):
        if not pc.all(pc.less(pc.abs(table[name]), MAX_MAGNITUDE), min_count=0).as_py():
            raise InvalidInput(f"--parquet has a {name} that is no number, or over a billion")
    if (
        newest := pc.max(table["timestamp"].cast(pa.int64())).as_py()
    ) and newest > now() + MAX_CLOCK_SKEW:
        raise InvalidInput("--parquet has a timestamp in the future")
    for name in table["type"].drop_null().unique().to_pylist():
        types.check(name)


def _batch(table: pa.Table) -> Batch:
    return backup.batch_of(table.column)


def _users(batch: Batch, codes: dict[str, int]) -> Users:
    histories = batch.histories(np.array([codes[each] for each in batch.item_ids], np.int32))
    return pack_users(
        (user_id, ABSENT, User(NO_HISTORY.merged(history, add_up=True)))
        for user_id, history in histories
    )
