"""Reading the store's histories, in shares that can be read side by side."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.data.user import User
from foldin.core.live.live import Live
from foldin.core.settings import Settings
from foldin.core.store.base import EVERYBODY, Partition, Store
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.trainer.data.dataset import Dataset, PartitionedDataset, Users, pack_users
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned
from foldin.trainer.data.popularity import count_trending


class Share(NamedTuple):
    """Some of a store's users, and the way to that store from where they are worked on."""

    partition: Partition
    open: Callable[[], AbstractContextManager[Store]]

    def read(self) -> Users:
        with self.open() as store:
            return pack_users(
                (stored.user_id, stored.revision, User.unpack(stored.document))
                for page in store.scan_users(partition=self.partition)
                for stored in page
            )


def one_share(store: Store) -> Partitioned[Share]:
    return LocalPartitioned([Share(EVERYBODY, lambda: nullcontext(store))])


def load_dataset(settings: Settings) -> Dataset:
    with open_store(settings) as store:
        (users,), replica = one_share(store).map(Share.read).gather(), Replica(store)
        replica.sync_catalogue()  # afterwards, so that it holds every item of those histories
    return Dataset(**vars(users), catalogue=replica.live.catalogue, types=settings.types)


def recount(
    store: Store, settings: Settings, shares: Partitioned[Share] | None = None
) -> PartitionedDataset:
    """Read the store, and hand its counts to every worker."""
    replica = Replica(store, Live(Catalogue(lazy=True)))
    replica.sync()  # so it stands at the feed's position from before the histories were read
    parts = (shares or one_share(store)).map(Share.read).fixed()
    replica.sync_catalogue()
    dataset = PartitionedDataset(parts, replica.live.catalogue, settings.types)
    # Picks made during the read reach the workers through the feed, and must not count twice.
    late = {(pick.item, pick.time) for change in replica.changes_ahead() for pick in change.picked}
    replica.rebase(count_trending(dataset, leave_out=late))
    return dataset
