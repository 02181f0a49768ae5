"""Every history in the store, as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Array, Longs, Mask
from core.attributes import Attributes
from core.event_types import RATING, EventTypes
from core.history import RECORD
from core.live.catalogue import Catalogue
from core.model.rows import Rows
from core.settings import Settings
from core.store.mirror import Mirror
from core.store.opening import open_store
from core.user import User


@dataclass(frozen=True, eq=False)
class Dataset:
    """Users are in the order of their ids, so the order of the store cannot change a model."""

    user_ids: list[str]
    revisions: list[int]
    user_attributes: list[Attributes]
    histories: Rows
    catalogue: Catalogue
    types: EventTypes

    @property
    def records(self) -> Array:
        return self.histories.entries

    @property
    def ratings(self) -> Rows:
        return self.histories.keeping(self.records["kind"] == RATING)

    def keeping(self, records: Mask) -> "Dataset":
        return replace(self, histories=self.histories.keeping(records))


def read_dataset(mirror: Mirror, types: EventTypes) -> Dataset:
    """Leaves the mirror at the feed's position from before the histories were read."""
    mirror.sync()
    users = [
        (stored.user_id, stored.revision, User.unpack(stored.document))
        for page in mirror.store.scan_users()
        for stored in page
    ]
    mirror.sync_catalogue()
    users.sort(key=lambda user: user[0])
    records = [user.history.records for _, _, user in users]
    return Dataset(
        user_ids=[user_id for user_id, _, _ in users],
        revisions=[revision for _, revision, _ in users],
        user_attributes=[user.attributes for _, _, user in users],
        histories=Rows.from_lengths(
            np.array([len(each) for each in records], np.int64),
            np.frombuffer(b"".join(each.view(np.uint8).data for each in records), RECORD),
        ),
        catalogue=mirror.live.catalogue,
        types=types,
    )


def load_dataset(settings: Settings) -> Dataset:
    with open_store(settings) as store:
        return read_dataset(Mirror(store), settings.types)


def time_order(rows: Rows, times: Longs) -> Longs:
    """All entries, oldest first. Users with equal times, or none, advance side by side."""
    # Sorting by user within a tie would make the last users' tastes look like a trend.
    progress = (rows.places() + 0.5) / np.repeat(rows.lengths, rows.lengths)
    shuffled = np.argsort((progress * 65_535).astype(np.uint16), kind="stable")
    return shuffled[np.argsort(times[shuffled], kind="stable")]
