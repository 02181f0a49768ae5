"""Training from Parquet with an export's columns. Each part reads some row groups, and passes
every record on to the part of its user."""

from functools import partial
from typing import Any, Protocol

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue, Item
from foldin.core.data.history import NO_HISTORY
from foldin.core.data.record_batch import RecordBatch
from foldin.core.data.records import NO_TIME, now
from foldin.core.data.user import User
from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, Store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import ItemEdit, StoreWriter
from foldin.trainer.data.dataset import PartitionedDataset, Users, pack_users
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.popularity import count_trending

_UNDATED = np.iinfo(np.int64).max


class RecordFiles(Protocol):
    def read(self, partition: int, count: int) -> list[Any]: ...

    @staticmethod
    def combine(pieces: list[Any]) -> RecordBatch: ...


class FileSource:
    """The store gets the model, and the items and popularity that it lacks, but no users."""

    writes: int | None = None

    def __init__(
        self, store: Store, settings: Settings, files: RecordFiles, numbers: Partitioned[int]
    ) -> None:
        self._store, self._types, self._files, self._numbers = store, settings.types, files, numbers

    def read(self) -> PartitionedDataset:
        pieces = self._numbers.map(partial(self._files.read, count=self._numbers.count))
        batches = pieces.exchange().map(self._files.combine).kept()

        first_times: dict[str, int] = {}
        for part in batches.map(_first_times).gather():
            for item_id, time in part.items():
                first_times[item_id] = min(time, first_times.get(item_id, time))
        replica = Replica(self._store, Live(Catalogue(lazy=True)))
        replica.sync()
        catalogue = replica.live.catalogue
        StoreWriter(replica, self._types).edit_items(_new_items(catalogue, first_times))
        codes = {item_id: catalogue.codes[item_id] for item_id in first_times}
        users = batches.map(partial(_users, codes=codes)).fixed()
        dataset = PartitionedDataset(users, catalogue, self._types)
        # Counts in a store without users are those of earlier files.
        if not replica.live.trending.popularity.any() or not any(self._store.scan_users()):
            replica.rebase(count_trending(dataset))
        return dataset

    def publish_vectors(self, dataset: PartitionedDataset, model: Model, version: str) -> None:
        """None: they must fit the store's own histories, which the service folds in as needed."""


def _first_times(batch: RecordBatch) -> dict[str, int]:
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


def _users(batch: RecordBatch, codes: dict[str, int]) -> Users:
    histories = batch.histories(np.array([codes[each] for each in batch.item_ids], np.int32))
    return pack_users(
        (user_id, ABSENT, User(NO_HISTORY.merged(history, add_up=True)))
        for user_id, history in histories
    )
