"""Training from the store, which then gets each user's vectors."""

from dataclasses import replace
from functools import partial

from core.event_types import EventTypes
from core.model.interests import interests_of
from core.model.model import NO_MODEL, Model
from core.model.profile import fold_in_many, starting_vectors
from core.model.user_vectors import pack_vectors
from core.settings import Settings
from core.store.base import Store
from trainer.dataset import SplitDataset, Users
from trainer.fit.sweep import sweep, with_one_blas_thread
from trainer.parts import Parts
from trainer.sources.retention import drop_old_events
from trainer.sources.shares import Share, recount


class StoreSource:
    def __init__(self, store: Store, settings: Settings, shares: Parts[Share]) -> None:
        self._store, self._settings, self._shares = store, settings, shares
        self.writes: int | None = None

    def read(self) -> SplitDataset:
        self._shares.map(partial(_drop_old_events, settings=self._settings)).gather()
        self.writes = self._store.write_count()
        return recount(self._store, self._settings, self._shares)

    def publish_vectors(self, dataset: SplitDataset, model: Model, version: str) -> None:
        # Fold-in reads no neighbours, and they are most of what each task would be sent.
        model = replace(model, together=NO_MODEL.together, ease=NO_MODEL.ease)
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
