"""From the engine's settings to a source of records: where it runs, and what it reads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from foldin.core.errors import InvalidInput
from foldin.core.settings import EngineSettings, Settings, TrainingSettings
from foldin.core.store.base import Store
from foldin.trainer.data.file_source import FileSource, RecordFiles
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned
from foldin.trainer.data.source import Source
from foldin.trainer.data.store_partitions import one_share
from foldin.trainer.data.store_source import StoreSource


def check_engine(engine: EngineSettings, training: TrainingSettings) -> None:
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
    with ExitStack() as running:
        numbers: Partitioned[int] = LocalPartitioned([0])
        shares = one_share(store)
        if engine.engine == "spark":
            from foldin.trainer.spark.session import cluster_partitions, spark_context
            from foldin.trainer.spark.store import shares_of

            numbers = cluster_partitions(
                running.enter_context(spark_context(engine)), engine.partitions
            )
            shares = shares_of(settings, numbers)
        if files:
            yield FileSource(store, settings, files, numbers)
        else:
            yield StoreSource(store, settings, shares)
