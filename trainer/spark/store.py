"""The store, as Spark's tasks reach it: each opens it for itself.

Its URL travels inside the tasks and never in Spark's configuration, which logs and the UI show.
"""

import socket
from functools import partial

from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.base import Partition, Store
from foldin.core.store.opening import open_store, store_folder
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.store_partitions import StorePartition


def store_partitions(settings: Settings, numbers: Partitioned[int]) -> Partitioned[StorePartition]:
    if folder := store_folder(settings):
        settings = settings.model_copy(update={"store": str(folder)})  # tasks run in other folders
    opener, total = partial(_open, settings, socket.gethostname()), numbers.count
    return numbers.map(lambda number: StorePartition(Partition(number, total), opener))


def _open(settings: Settings, driver: str) -> Store:
    folder, here = store_folder(settings), socket.gethostname()
    if folder and (here != driver or not folder.is_dir()):
        raise InvalidInput(
            f"a SQLite store serves one machine, and Spark's worker on {here} cannot use {folder}: "
            "keep the store in Redis, or `foldin export` it and train with --parquet"
        )
    return open_store(settings)
