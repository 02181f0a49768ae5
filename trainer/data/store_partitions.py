"""Reading the store's histories, in partitions that can be read in parallel."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from foldin.core.data.user import User
from foldin.core.settings import Settings
from foldin.core.store.base import EVERYBODY, Partition, Store
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.trainer.data.dataset import Dataset, UserHistories, pack_users
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned


class StorePartition(NamedTuple):
    """Some of a store's users, with a way to open the store wherever a task runs."""

    partition: Partition
    open: Callable[[], AbstractContextManager[Store]]

    def read(self) -> UserHistories:
        with self.open() as store:
            return pack_users(
                (stored.user_id, stored.revision, User.unpack(stored.document))
                for page in store.scan_users(partition=self.partition)
                for stored in page
            )


def one_partition(store: Store) -> Partitioned[StorePartition]:
    return LocalPartitioned([StorePartition(EVERYBODY, lambda: nullcontext(store))])


def load_dataset(settings: Settings) -> Dataset:
    """Read the whole store into this process."""
    with open_store(settings) as store:
        (users,), replica = one_partition(store).map(StorePartition.read).collect(), Replica(store)
        replica.sync_catalogue()  # afterwards, so that it holds every item of those histories
    return Dataset(**vars(users), catalogue=replica.live.catalogue, types=settings.types)
