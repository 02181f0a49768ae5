"""Training from the store's own histories."""

from dataclasses import replace
from functools import partial

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.data.event_types import EventTypes
from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.model.profile import user_batch
from foldin.core.model.user_vectors import pack_vectors
from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.core.store.replica import Replica
from foldin.trainer.data.dataset import PartitionedDataset, UserHistories
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.data.retention import drop_old_events
from foldin.trainer.data.source import Source
from foldin.trainer.data.store_partitions import StorePartition, one_partition
from foldin.trainer.data.sweep import sweep, with_one_blas_thread


class StoreSource(Source):
    """With no `partitions`, this process reads the whole store."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        partitions: Partitioned[StorePartition] | None = None,
    ) -> None:
        self._replica, self._settings = Replica(store, Live(Catalogue(lazy=True))), settings
        self._partitions = partitions or one_partition(store)

    def expire_events(self) -> None:
        self._partitions.map(partial(_expire_events, settings=self._settings)).collect()

    def load(self) -> PartitionedDataset:
        replica = self._replica
        self.writes = replica.store.write_count()
        replica.sync()  # notes the feed's position from before the histories are read
        users = self._partitions.map(StorePartition.read).checkpointed()
        replica.sync_catalogue()  # afterwards, so that it has every item of those histories
        return PartitionedDataset(users, replica.live.catalogue, self._settings.types)

    def publish_counts(self, dataset: PartitionedDataset) -> None:
        # Writes made during the load reach the workers by the feed, and must not count twice.
        changes = self._replica.changes_ahead()
        late = {(each.item, each.time) for change in changes for each in change.added}
        self._replica.replace_counts(count_trending(dataset, leave_out=late))

    def publish_vectors(self, dataset: PartitionedDataset, model: Model, version: str) -> None:
        # Each task gets a copy of the model, and most of its size has no part in fold-in.
        needed = {kind: each for kind, each in model.components.items() if each.user_width}
        model = replace(model, components=needed)
        publish = partial(_publish_vectors, types=dataset.types, model=model, version=version)
        self._partitions.map(publish, dataset.partitions).collect()


def recount(store: Store, settings: Settings) -> None:
    """Count popularity and trending again from the histories, as after a bulk import."""
    source = StoreSource(store, settings)
    source.publish_counts(source.load())


def _expire_events(partition: StorePartition, settings: Settings) -> None:
    with partition.open() as store:
        drop_old_events(store, settings, partition.partition)


@with_one_blas_thread
def _publish_vectors(
    partition: StorePartition, users: UserHistories, types: EventTypes, model: Model, version: str
) -> None:
    def publish(rows: slice) -> None:
        batch = user_batch(model, users.histories.part(rows), users.user_attributes[rows], types)
        vectors = pack_vectors(version, model.fold_in(batch))
        owners = users.user_ids[rows], users.revisions[rows]
        store.write_vectors(list(zip(*owners, vectors, strict=True)))

    with partition.open() as store:
        sweep(users.histories.offsets, publish)
