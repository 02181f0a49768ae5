"""Users' histories as arrays: on one machine, or in partitions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.data.attributes import Attributes
from foldin.core.data.event_types import RATING, EventTypes
from foldin.core.data.history import RECORD
from foldin.core.data.user import User
from foldin.core.numeric.arrays import Array, Longs, Mask, frozen
from foldin.core.numeric.rows import Rows, joined_rows
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned, Selection, sampled


@dataclass(frozen=True, eq=False)
class UserHistories:
    """Some users, sorted by id so that the order of the store cannot change a model."""

    user_ids: list[str]
    revisions: list[int]
    user_attributes: list[Attributes]
    histories: Rows

    @property
    def records(self) -> Array:
        return self.histories.entries

    @property
    def ratings(self) -> Rows:
        return self.histories.keeping(self.records["kind"] == RATING)

    def keeping(self, records: Mask) -> Self:
        return replace(self, histories=self.histories.keeping(records))

    def only(self, users: Selection) -> Self:
        if isinstance(users, slice):
            return self
        rows = users.tolist()
        return replace(
            self,
            user_ids=[self.user_ids[row] for row in rows],
            revisions=[self.revisions[row] for row in rows],
            user_attributes=[self.user_attributes[row] for row in rows],
            histories=self.histories.take(users),
        )

    def in_order(self) -> Self:
        ids = self.user_ids
        if all(first < second for first, second in pairwise(ids)):
            return self
        return self.only(np.array(sorted(range(len(ids)), key=ids.__getitem__)))


@dataclass(frozen=True, eq=False)
class Dataset(UserHistories):
    """All the users, in this process's memory."""

    catalogue: Catalogue
    types: EventTypes

    @property
    def partitions(self) -> Partitioned[UserHistories]:
        return LocalPartitioned([self])


class PartitionedDataset(NamedTuple):
    """A data set that may be too large for one machine. Each user is whole, in one partition."""

    partitions: Partitioned[UserHistories]
    catalogue: Catalogue
    types: EventTypes


AnyDataset = Dataset | PartitionedDataset


def sample_on_driver(dataset: AnyDataset, seed: int) -> Dataset:
    """A sample of whole histories, as large as the engine lets the driver hold."""
    size = dataset.partitions.sample_size
    partitions = dataset.partitions.map(
        lambda users: users.only(sampled(users.histories.lengths, size, seed))
    )
    samples = partitions.collect()
    return Dataset(
        user_ids=[each for users in samples for each in users.user_ids],
        revisions=[each for users in samples for each in users.revisions],
        user_attributes=[each for users in samples for each in users.user_attributes],
        histories=joined_rows([users.histories for users in samples]),
        catalogue=dataset.catalogue,
        types=dataset.types,
    ).in_order()


def pack_users(users: Iterable[tuple[str, int, User]]) -> UserHistories:
    """Pack (id, revision, user) into arrays. Keeping the objects would take gigabytes."""
    ids, revisions, attributes, lengths, records = [], [], [], [], bytearray()
    for user_id, revision, user in users:
        ids.append(user_id)
        revisions.append(revision)
        attributes.append(user.attributes)
        lengths.append(len(user.history))
        records += user.history.records.tobytes()
    histories = Rows.from_lengths(
        np.array(lengths, np.int64), frozen(np.frombuffer(records, RECORD))
    )
    return UserHistories(ids, revisions, attributes, histories).in_order()


def time_order(rows: Rows, times: Longs) -> Longs:
    """The order of all entries by time. Where times tie, users' entries are interleaved."""
    # Sorting by user within a tie would make the last users' tastes look like a trend.
    shuffled = np.argsort(_progress(rows), kind="stable")
    return shuffled[np.argsort(times[shuffled], kind="stable")]


def _progress(rows: Rows) -> Array:
    """How far into its row each entry is, in 16 bits, which NumPy sorts by counting."""
    fractions = (rows.places() + 0.5) / np.repeat(rows.lengths, rows.lengths)
    return np.asarray(fractions * 65_535, np.uint16)
