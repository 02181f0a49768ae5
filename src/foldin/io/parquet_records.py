"""Records for `train --parquet`: files with an export's columns, read in partitions."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as arrow

from foldin.core.data.event_types import EventTypes
from foldin.core.data.record_batch import RecordBatch
from foldin.core.errors import InvalidInput
from foldin.io import backup
from foldin.io.parquet_columns import as_exported
from foldin.io.table import distinct_texts


class ParquetRecords:
    """A Parquet file or folder, by its path or URL. The trainer reads it as `RecordFiles`."""

    def __init__(
        self, place: str, types: EventTypes, scale: tuple[float, float] | None = None
    ) -> None:
        self._groups, self._types, self._scale = _row_groups(place), types, scale

    def read(self, partition: int, count: int) -> list[pa.Table]:
        """One partition's share of the row groups, split into `count` tables by user."""
        start, end = (n * len(self._groups) // count for n in (partition, partition + 1))
        with _reading():
            groups = self._groups[start:end]
            tables = [as_exported(group, self._types, self._scale) for group in groups]
        table = pa.concat_tables([backup.RECORD_SCHEMA.empty_table(), *tables])
        user_ids, users = distinct_texts(table["user_id"])
        targets = np.array([zlib.crc32(each.encode()) % count for each in user_ids], np.int32)[
            users
        ]
        return [table.filter(targets == target) for target in range(count)]

    @staticmethod
    def combine(pieces: list[pa.Table]) -> RecordBatch:
        """Join the tables that the partitions read for one share of the users."""
        return backup.batch_of(pa.concat_tables(pieces).column)


@contextmanager
def _reading() -> Iterator[None]:
    """Report a failure to read as `InvalidInput`, without a URL's credentials."""
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = re.sub(r"://\S*@", "://", " ".join(str(error).split()))  # a URL may hold a key
        missing = "there is no " if isinstance(error, FileNotFoundError) else ""
        raise InvalidInput(f"--parquet cannot be read: {missing}{reason}") from None


def _row_groups(place: str) -> list[arrow.ParquetFileFragment]:
    if "://" not in place:
        path = Path(place).expanduser().absolute()
        place = str(path / backup.RECORDS if (path / backup.MANIFEST).exists() else path)
    with _reading():
        files = sorted(_files(place), key=lambda file: file.path)
        groups = [group for file in files for group in file.split_by_row_group()]
    if not any(group.row_groups[0].num_rows for group in groups):
        raise InvalidInput("--parquet holds no records")
    return groups


def _files(place: str) -> list[arrow.ParquetFileFragment]:
    """List the Parquet files, with folders such as `type=like` as columns.

    Those columns are read as text, or the id 007 would become 7.
    """
    found = arrow.dataset(place, partitioning="hive").get_fragments()
    names = {name for file in found for name in arrow.get_partition_keys(file.partition_expression)}
    as_text = arrow.HivePartitioning(pa.schema(dict.fromkeys(sorted(names), pa.string())))
    return list(arrow.dataset(place, partitioning=as_text).get_fragments())
