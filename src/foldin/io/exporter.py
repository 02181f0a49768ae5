"""Writing every record of a store, and its model's factors, to a folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.data.event_types import RATING, kind_of
from foldin.core.data.history import RECORD, History
from foldin.core.data.records import NO_TIME
from foldin.core.data.user import User
from foldin.core.errors import InvalidInput
from foldin.core.live.live import Live
from foldin.core.plurals import describe_counts
from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.core.store.replica import Replica
from foldin.io import backup
from foldin.io.factors import export_factors


@dataclass
class ExportReport:
    folder: str
    users: int = 0
    items: int = 0
    records: int = 0
    model: str | None = None
    """The version whose factors were written."""

    def __str__(self) -> str:
        factors = f", and the factors of model {self.model}," if self.model else ""
        counts = describe_counts(self.records, self.users, self.items)
        return f"Exported {counts}{factors} to {self.folder}"


def export_store(store: Store, settings: Settings, folder: Path) -> ExportReport:
    """Export a store to an empty folder.

    Writes may go on meanwhile: each user is saved as they were at one moment.
    """
    replica, report = Replica(store, Live(Catalogue(lazy=True))), ExportReport(str(folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InvalidInput(f"{folder} is not empty: export to a new folder")
        _write_users(replica, folder, report)
        replica.sync_catalogue()
        items = replica.live.catalogue.items
        (folder / backup.ITEMS).write_bytes(_lines(map(msgspec.structs.asdict, items)))
        report.items = sum(not item.deleted for item in items)
        manifest = backup.Manifest(backup.FORMAT, backup.checksums(folder))
        (folder / backup.MANIFEST).write_bytes(_lines([manifest]))
        # Last, so that the records are safe even if the model is damaged.
        report.model = export_factors(replica, settings, folder)
    except OSError as error:
        raise InvalidInput(f"cannot write to {folder}: {error.strerror or error}") from None
    return report


def _write_users(replica: Replica, folder: Path, report: ExportReport) -> None:
    """Write the users' attributes and records, and count them in the report."""
    with (
        (folder / backup.USERS).open("wb") as attributes,
        (folder / backup.RECORDS).open("wb") as file,
        pq.ParquetWriter(file, backup.RECORD_SCHEMA, compression="zstd") as records,
    ):
        for page in replica.store.scan_users():
            replica.sync_catalogue()  # these users may have items that were added meanwhile
            users = {stored.user_id: User.unpack(stored.document) for stored in page}
            attributes.write(
                _lines(
                    {"user_id": user_id, "attributes": user.attributes}
                    for user_id, user in users.items()
                    if user.attributes or not len(user.history)
                )
            )
            histories = {user_id: user.history for user_id, user in users.items()}
            rows = _record_table(histories, replica.live.catalogue)
            records.write_table(rows)
            report.users += len(users)
            report.records += len(rows)


def _record_table(histories: dict[str, History], catalogue: Catalogue) -> pa.Table:
    records = np.frombuffer(b"".join(h.records.tobytes() for h in histories.values()), RECORD)
    owners = np.repeat(np.arange(len(histories)), [len(each) for each in histories.values()])
    codes, items = np.unique(records["item"], return_inverse=True)
    kinds, types = np.unique(records["kind"], return_inverse=True)
    names = {kind_of(name): name for each in histories.values() for name in each.types}
    is_rating, value, time = records["kind"] == RATING, records["value"], records["time"]
    columns = {
        "user_id": pa.array(histories, pa.string()).take(owners),
        "item_id": pa.array(catalogue.decode(codes), pa.string()).take(items),
        "type": pa.array(map(names.get, kinds.tolist()), pa.string()).take(types),
        "rating": pa.array(value, mask=~is_rating),
        "value": pa.array(value, mask=is_rating | np.isnan(value)),
        "timestamp": pa.array(time, mask=time == NO_TIME),
        "event_id": [id_ for h in histories.values() for id_ in h.event_ids or [None] * len(h)],
    }
    return pa.table(columns, schema=backup.RECORD_SCHEMA)


def _lines(objects: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(objects)
