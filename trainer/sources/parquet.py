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
import pyarrow.dataset as arrow

from core.errors import InvalidInput
from core.event_types import EventTypes
from core.history import NO_HISTORY
from core.live.catalogue import Catalogue, Item
from core.live.live import Live
from core.model.model import Model
from core.records import NO_TIME, now
from core.settings import Settings
from core.store.base import ABSENT, Store
from core.store.ledger import ItemEdit, Ledger
from core.store.mirror import Mirror
from core.user import User
from trainer.dataset import SplitDataset, Users, pack_users
from trainer.files import backup
from trainer.files.batch import Batch
from trainer.files.table import distinct_texts
from trainer.parts import Parts
from trainer.popularity import count_trending
from trainer.sources.parquet_columns import as_exported

_UNDATED = np.iinfo(np.int64).max


class ParquetSource:
    """The store gets the model, and the items and popularity that it lacks, but no users."""

    writes: int | None = None

    def __init__(self, store: Store, settings: Settings, place: str, numbers: Parts[int]) -> None:
        self._store, self._types, self._place, self._numbers = store, settings.types, place, numbers

    def read(self) -> SplitDataset:
        groups, count = _row_groups(self._place), self._numbers.count
        tables = self._numbers.map(partial(_read, groups=groups, count=count, types=self._types))
        batches = tables.exchange().map(pa.concat_tables).map(_batch).kept()

        first_times: dict[str, int] = {}
        for part in batches.map(_first_times).gather():
            for item_id, time in part.items():
                first_times[item_id] = min(time, first_times.get(item_id, time))
        mirror = Mirror(self._store, Live(Catalogue(lazy=True)))
        mirror.sync()
        catalogue = mirror.live.catalogue
        Ledger(mirror, self._types).edit_items(_new_items(catalogue, first_times))
        codes = {item_id: catalogue.codes[item_id] for item_id in first_times}
        users = batches.map(partial(_users, codes=codes)).fixed()
        dataset = SplitDataset(users, catalogue, self._types)
        # Counts in a store without users are those of earlier files.
        if not mirror.live.trending.picks.any() or not any(self._store.scan_users()):
            mirror.rebase(count_trending(dataset))
        return dataset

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
        files = sorted(_files(place), key=lambda file: file.path)
        groups = [group for file in files for group in file.split_by_row_group()]
    if not any(group.row_groups[0].num_rows for group in groups):
        raise InvalidInput("--parquet holds no records")
    return groups


def _files(place: str) -> list[arrow.ParquetFileFragment]:
    """Folders such as `type=like` are columns. They are text, or the id 007 would become 7."""
    found = arrow.dataset(place, partitioning="hive").get_fragments()
    names = {name for file in found for name in arrow.get_partition_keys(file.partition_expression)}
    as_text = arrow.HivePartitioning(pa.schema(dict.fromkeys(sorted(names), pa.string())))
    return list(arrow.dataset(place, partitioning=as_text).get_fragments())


def _read(
    number: int, groups: list[arrow.ParquetFileFragment], count: int, types: EventTypes
) -> list[pa.Table]:
    own = groups[number * len(groups) // count : (number + 1) * len(groups) // count]
    with _reading():
        tables = [as_exported(group, types) for group in own]
    table = pa.concat_tables([backup.RECORD_SCHEMA.empty_table(), *tables])
    user_ids, users = distinct_texts(table["user_id"])
    parts = np.array([zlib.crc32(each.encode()) % count for each in user_ids], np.int32)[users]
    return [table.filter(parts == to) for to in range(count)]


def _first_times(batch: Batch) -> dict[str, int]:
    times, first = batch.records["time"], np.full(len(batch.item_ids), _UNDATED)
    np.minimum.at(first, batch.records["item"], np.where(times == NO_TIME, _UNDATED, times))
    return dict(zip(batch.item_ids, first.tolist(), strict=True))


def _new_items(catalogue: Catalogue, first_times: dict[str, int]) -> dict[str, ItemEdit]:
    """Where the store describes its items, one that only the files know is no longer on offer."""
    is_described = any(
        item.attributes.keys() - {"available"} for item in catalogue.items if not item.deleted
    )
    oldest = min(now(), min(first_times.values()))

    def add(item: Item) -> Item:
        if item.item_id in catalogue.codes:  # somebody else has added it meanwhile
            return item
        time = first_times[item.item_id]
        attributes = {"available": False} if is_described else {}
        return Item(item.item_id, oldest if time == _UNDATED else time, attributes)

    return dict.fromkeys(sorted(first_times.keys() - catalogue.codes.keys()), add)


def _batch(table: pa.Table) -> Batch:
    return backup.batch_of(table.column)


def _users(batch: Batch, codes: dict[str, int]) -> Users:
    histories = batch.histories(np.array([codes[each] for each in batch.item_ids], np.int32))
    return pack_users(
        (user_id, ABSENT, User(NO_HISTORY.merged(history, add_up=True)))
        for user_id, history in histories
    )
