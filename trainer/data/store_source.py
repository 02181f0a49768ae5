"""Training from the store, which then gets each user's vectors."""

from dataclasses import replace
from functools import partial

from foldin.core.data.event_types import EventTypes
from foldin.core.data.interests import interests_of
from foldin.core.model.model import NO_MODEL, Model
from foldin.core.model.profile import fold_in_many, starting_vectors
from foldin.core.model.user_vectors import pack_vectors
from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.trainer.data.dataset import PartitionedDataset, Users
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.retention import drop_old_events
from foldin.trainer.data.store_partitions import Share, recount
from foldin.trainer.data.sweep import sweep, with_one_blas_thread


class StoreSource:
    def __init__(self, store: Store, settings: Settings, shares: Partitioned[Share]) -> None:
        self._store, self._settings, self._shares = store, settings, shares
        self.writes: int | None = None

    def read(self) -> PartitionedDataset:
        self._shares.map(partial(_drop_old_events, settings=self._settings)).gather()
        self.writes = self._store.write_count()
        return recount(self._store, self._settings, self._shares)

    def publish_vectors(self, dataset: PartitionedDataset, model: Model, version: str) -> None:
        # Fold-in reads no neighbours, and they are most of what each task would be sent.
        model = replace(model, cooccurrence=NO_MODEL.cooccurrence, ease=NO_MODEL.ease)
        publish = partial(_publish_vectors, types=dataset.types, model=model, version=version)
        self._shares.map(publish, dataset.parts).gather()


def _drop_old_events(share: Share, settings: Settings) -> None:
    with share.open() as store:
        drop_old_events(store, settings, share.partition)


@with_one_blas_thread
def _publish_vectors(
    share: Share, users: Users, types: EventTypes, model: Model, version: str
) -> None:
    def publish(rows: slice) -> None:
        histories = users.histories.part(rows)
        prior = starting_vectors(model, users.user_attributes[rows])
        vectors = fold_in_many(model, histories, interests_of(histories, types), prior)
        owners = users.user_ids[rows], users.revisions[rows]
        store.write_vectors(list(zip(*owners, pack_vectors(version, vectors), strict=True)))

    with share.open() as store:
        sweep(users.histories.offsets, publish)
