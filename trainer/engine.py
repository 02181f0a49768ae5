"""Chooses where a training runs, here or on Spark, and what it reads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from foldin.core.errors import InvalidInput
from foldin.core.settings import EngineSettings, Settings, TrainingSettings
from foldin.core.store.base import Store
from foldin.trainer.data.file_source import FileSource, RecordFiles
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned
from foldin.trainer.data.source import Source
from foldin.trainer.data.store_source import StoreSource
lazy from foldin.trainer.spark.session import cluster_partitions, spark_context
lazy from foldin.trainer.spark.store import store_partitions


def check_engine(engine: EngineSettings, training: TrainingSettings) -> None:
    """Refuse settings that do not go together."""
    if engine.engine == "local" and (engine.master or engine.partitions):
        raise InvalidInput("--master and --partitions need --engine spark")
    if engine.engine == "spark" and not engine.master:
        raise InvalidInput("--engine spark needs --master: spark://HOST:7077, or 'local[*]' to try")
    if engine.engine == "spark" and not training.refine:
        raise InvalidInput("--engine spark needs a --refine of 1 or more")


@contextmanager
def open_source(
    store: Store, settings: Settings, engine: EngineSettings, files: RecordFiles | None = None
) -> Iterator[Source]:
    """Start the engine, and give the source of the records: `files` if given, or else the store."""
    with ExitStack() as running:
        numbers: Partitioned[int] = LocalPartitioned([0])
        partitions = None
        if engine.engine == "spark":
            spark = running.enter_context(spark_context(engine))
            numbers = cluster_partitions(spark, engine.partitions)
            partitions = store_partitions(settings, numbers)
        if files:
            yield FileSource(store, settings, files, numbers)
        else:
            yield StoreSource(store, settings, partitions)
