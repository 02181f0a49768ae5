"""Training from files of records, in place of the store's histories."""

from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.data.history import NO_HISTORY
from foldin.core.data.record_batch import RecordBatch
from foldin.core.data.records import NO_TIME, now
from foldin.core.data.user import User
from foldin.core.live.live import Live
from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, Store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import ItemEdit, StoreWriter
from foldin.trainer.data.dataset import PartitionedDataset, UserHistories, pack_users
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.data.source import Source

_UNDATED = np.iinfo(np.int64).max


class RecordFiles(Protocol):
    """Files of records that several partitions can read at once."""

    def read(self, partition: int, count: int) -> list[Any]:
        """Read one partition's part of the files, and split it by user into `count` pieces."""

    @staticmethod
    def combine(pieces: list[Any]) -> RecordBatch:
        """Join the pieces that have the same users."""


class FileSource(Source):
    """The store gets the model, and any items and counts that it lacks.

    It gets no users' vectors: those must match the store's own histories.
    """

    def __init__(
        self, store: Store, settings: Settings, files: RecordFiles, numbers: Partitioned[int]
    ) -> None:
        self._replica, self._types = Replica(store, Live(Catalogue(lazy=True))), settings.types
        self._files, self._numbers = files, numbers

    def register_items(self) -> None:
        """Read the files, and add their items. `load` needs this to have run."""
        self._replica.sync()
        edits = _new_items(self._replica.live.catalogue, self._first_times)
        StoreWriter(self._replica, self._types).edit_items(edits)

    def load(self) -> PartitionedDataset:
        catalogue = self._replica.live.catalogue
        codes = {item_id: catalogue.codes[item_id] for item_id in self._first_times}
        users = self._batches.map(partial(_users, codes=codes)).checkpointed()
        del self._batches  # they would double the memory of the fit
        return PartitionedDataset(users, catalogue, self._types)

    def publish_counts(self, dataset: PartitionedDataset) -> None:
        # Counts in a store without users are those of earlier files, and are replaced too.
        replica = self._replica
        if not replica.live.trending.popularity.any() or not any(replica.store.scan_users()):
            replica.replace_counts(count_trending(dataset))

    @cached_property
    def _batches(self) -> Partitioned[RecordBatch]:
        pieces = self._numbers.map(partial(self._files.read, count=self._numbers.count))
        return pieces.shuffle().map(self._files.combine).cached()

    @cached_property
    def _first_times(self) -> dict[str, int]:
        first: dict[str, int] = {}
        for times in self._batches.map(_first_times).collect():
            for item_id, time in times.items():
                first[item_id] = min(time, first.get(item_id, time))
        return first


def _first_times(batch: RecordBatch) -> dict[str, int]:
    """The time of each item's first record."""
    times, first = batch.records["time"], np.full(len(batch.item_ids), _UNDATED)
    np.minimum.at(first, batch.records["item"], np.where(times == NO_TIME, _UNDATED, times))
    return dict(zip(batch.item_ids, first.tolist(), strict=True))


def _new_items(catalogue: Catalogue, first_times: dict[str, int]) -> dict[str, ItemEdit]:
    """The edits that add the items which only the files know.

    If the store has attributes for its own items, these others are taken to be unavailable.
    """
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


def _users(batch: RecordBatch, codes: dict[str, int]) -> UserHistories:
    histories = batch.histories(np.array([codes[each] for each in batch.item_ids], np.int32))
    return pack_users(
        (user_id, ABSENT, User(NO_HISTORY.merged(history, add_up=True)))
        for user_id, history in histories
    )
