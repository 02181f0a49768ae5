"""From the engine's settings to a source of records: where it runs, and what it reads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from core.errors import InvalidInput
from core.settings import EngineSettings, Settings, TrainingSettings
from core.store.base import Store
from trainer.parts import LocalParts, Parts
from trainer.sources.base import Source
from trainer.sources.shares import one_share
from trainer.sources.store import StoreSource


def check_engine(engine: EngineSettings, training: TrainingSettings) -> None:
    if engine.engine == "local" and (engine.master or engine.partitions):
        raise InvalidInput("--master and --partitions need --engine spark")
    if engine.engine == "spark" and not engine.master:
        raise InvalidInput("--engine spark needs --master: spark://HOST:7077, or 'local[*]' to try")
    if engine.engine == "spark" and not training.refine:
        raise InvalidInput("--engine spark needs a --refine of 1 or more")


@contextmanager
def open_source(store: Store, settings: Settings, engine: EngineSettings) -> Iterator[Source]:
    with ExitStack() as running:
        numbers: Parts[int] = LocalParts([0])
        shares = one_share(store)
        if engine.engine == "spark":
            from trainer.spark.session import cluster_parts, spark_context
            from trainer.spark.store import shares_of

            numbers = cluster_parts(running.enter_context(spark_context(engine)), engine.partitions)
            shares = shares_of(settings, numbers)
        if engine.parquet:
            from trainer.sources.parquet import ParquetSource

            yield ParquetSource(store, settings, engine.parquet, numbers)
        else:
            yield StoreSource(store, settings, shares)
