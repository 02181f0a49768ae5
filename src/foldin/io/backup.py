"""The layout of an exported folder, and reading one back."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldin.core.catalogue.item import Item
from foldin.core.data.attributes import Attributes
from foldin.core.data.event_types import DEFAULT_TYPE, RATING, kind_of
from foldin.core.data.history import RECORD
from foldin.core.data.record_batch import RecordBatch
from foldin.core.data.record_rules import row_kinds
from foldin.core.data.records import NO_TIME
from foldin.core.errors import InvalidInput
from foldin.io.table import distinct_texts

FORMAT = 1
MANIFEST = "export.json"
"""The manifest's file. It is written after the three that it checks, so it marks a whole export."""
RECORDS, ITEMS, USERS = "records.parquet", "items.jsonl", "users.jsonl"
RECORD_SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "item_id": pa.string(),
        "type": pa.string(),
        "rating": pa.float64(),
        "value": pa.float64(),
        "timestamp": pa.timestamp("us", "UTC"),
        "event_id": pa.string(),
    }
)
"""The columns of `RECORDS`. A rating has no type. Each user's rows are in history order."""


class Manifest(msgspec.Struct):
    format: int
    sha256: dict[str, str] = {}


def checksums(folder: Path) -> dict[str, str]:
    def checksum(name: str) -> str:
        with (folder / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return {name: checksum(name) for name in (RECORDS, ITEMS, USERS)}


def read_backup(folder: Path) -> tuple[list[Item], dict[str, Attributes], RecordBatch]:
    """Verify and read an export: the items by code, the users' attributes, and the records."""
    _verify(folder)
    items = [Item(**saved) for saved in _read_lines(folder / ITEMS)]
    users = {saved["user_id"]: saved["attributes"] for saved in _read_lines(folder / USERS)}
    return items, users, _read_records(folder / RECORDS)


def _verify(folder: Path) -> None:
    if not (folder / MANIFEST).is_file():
        raise InvalidInput(f"{folder} is a folder, but not a whole export: it has no {MANIFEST}")
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        if manifest.format > FORMAT:
            raise InvalidInput(f"{folder} has export format {manifest.format}: upgrade foldin")
        found = checksums(folder)
    except (OSError, msgspec.DecodeError) as error:
        raise InvalidInput(f"the export in {folder} cannot be read: {error}") from None
    for name, checksum in found.items():
        if manifest.sha256.get(name) != checksum:
            raise InvalidInput(f"{folder / name} is damaged, or was changed after the export")


def _read_lines(path: Path) -> list[dict[str, Any]]:
    return msgspec.json.Decoder().decode_lines(path.read_bytes())


def _read_records(path: Path) -> RecordBatch:
    with path.open("rb") as file:
        parquet = pq.ParquetFile(file)
        return batch_of(lambda name: parquet.read([name])[name])


def batch_of(column: Callable[[str], pa.ChunkedArray]) -> RecordBatch:
    """Build a batch from the columns of `RECORD_SCHEMA`, fetched one by one to save memory.

    A row with neither a type nor a rating is an event of the default type, as over HTTP.
    """
    user_ids, users = distinct_texts(column("user_id"))
    item_ids, items = distinct_texts(column("item_id"))
    types, type_places = distinct_texts(column("type").fill_null(""))
    given = [kind_of(name) if name else None for name in types]
    ratings, default = column("rating"), kind_of(DEFAULT_TYPE)
    records = np.empty(len(users), RECORD)
    records["item"] = items
    records["kind"] = row_kinds(given, type_places, ratings.is_valid().to_numpy(), default)
    names = set(filter(None, types))
    if default in records["kind"]:
        names.add(DEFAULT_TYPE)
    is_rating = records["kind"] == RATING
    records["value"] = pc.if_else(is_rating, ratings, column("value")).to_numpy()
    del ratings
    records["time"] = column("timestamp").cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    ids = column("event_id")
    event_ids = ids.to_numpy() if ids.null_count < len(ids) else None
    return RecordBatch(user_ids, item_ids, users, records, sorted(names), event_ids)
