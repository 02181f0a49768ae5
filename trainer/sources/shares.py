"""Reading the store's histories, in shares that can be read side by side."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from core.live.catalogue import Catalogue
from core.live.live import Live
from core.settings import Settings
from core.store.base import EVERYBODY, Partition, Store
from core.store.mirror import Mirror
from core.store.opening import open_store
from core.user import User
from trainer.dataset import Dataset, SplitDataset, Users, pack_users
from trainer.parts import LocalParts, Parts
from trainer.popularity import count_trending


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


def one_share(store: Store) -> Parts[Share]:
    return LocalParts([Share(EVERYBODY, lambda: nullcontext(store))])


def load_dataset(settings: Settings) -> Dataset:
    with open_store(settings) as store:
        (users,), mirror = one_share(store).map(Share.read).gather(), Mirror(store)
        mirror.sync_catalogue()  # afterwards, so that it holds every item of those histories
    return Dataset(**vars(users), catalogue=mirror.live.catalogue, types=settings.types)


def recount(store: Store, settings: Settings, shares: Parts[Share] | None = None) -> SplitDataset:
    """Read the store, and hand its counts to every worker."""
    mirror = Mirror(store, Live(Catalogue(lazy=True)))
    mirror.sync()  # so it stands at the feed's position from before the histories were read
    parts = (shares or one_share(store)).map(Share.read).fixed()
    mirror.sync_catalogue()
    dataset = SplitDataset(parts, mirror.live.catalogue, settings.types)
    # Picks made during the read reach the workers through the feed, and must not count twice.
    late = {(pick.item, pick.time) for change in mirror.changes_ahead() for pick in change.picked}
    mirror.rebase(count_trending(dataset, leave_out=late))
    return dataset
