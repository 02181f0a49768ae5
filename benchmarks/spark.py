"""BiasSVD on Spark beside MLlib's ALS: how soon does it reach MLlib's best RMSE?

    python -m benchmarks.spark [--master URL] [--size USERS ITEMS RATINGS] [--search SECONDS]

Both run in one Spark application, on the same 96% of the ratings, with no timestamps. Each starts
from its own cached copy of one Parquet file, after a warm-up, and ends with vectors for every user
and item. 2% of the ratings choose the settings of both, and the last 2% give the figures.

- MLlib has no biases, so it is given ratings less their mean. It has one block for each core, which
  is faster than its default of ten. The search moves λ, then the rank, then the iterations, each
  for as long as that gains 0.1%, and says so if a ladder's end or `--search` stopped it first.
  MLlib's time is that of its quickest fit within 0.1% of its best. The BLAS in use is printed: for
  a native one, install libopenblas0 and liblapack3.
- foldin has its default settings but for `refine`, which rises until MLlib's best is reached. Each
  time is that of a whole new fit: the start, the embedding, the sweeps and the fold-in. The driver
  may take a quarter of the ratings, so it starts as on data too large for one machine. The model's
  other parts, of which MLlib has none, are not fitted.
"""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col

from benchmarks.datasets import Ratings, Size, scratch_folder
from benchmarks.table import print_table
from foldin.core.data.event_types import EventTypes
from foldin.core.data.interests import touched_items
from foldin.core.model.bias_svd import BiasSvd
from foldin.core.model.content import Content
from foldin.core.numeric.arrays import Array, Floats
from foldin.core.settings import EngineSettings, Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.io.parquet_records import ParquetRecords
from foldin.trainer.data.dataset import PartitionedDataset, UserHistories
from foldin.trainer.data.file_source import FileSource
from foldin.trainer.data.sweep import from_interests, with_one_blas_thread
from foldin.trainer.models.bias_svd.fitting import fit_ratings
from foldin.trainer.models.training import Training
from foldin.trainer.spark.session import cluster_partitions, spark_context

SIZE = 20_000, 3_000, 2_000_000
LADDERS: dict[str, Sequence[float]] = {
    "regParam": (0.004, 0.008, 0.015, 0.03, 0.06, 0.12, 0.24, 0.48),
    "rank": (3, 5, 10, 20, 40, 80, 160),
    "maxIter": (2, 3, 5, 10, 15, 25, 40, 60, 100),
}
START = {"regParam": 0.06, "rank": 20, "maxIter": 10}
SWEEPS = 1, 2, 3, 4, 6, 12
NEARLY = 1.001


class Fit(NamedTuple):
    name: str
    seconds: float
    validation_rmse: float
    test_rmse: float

    def cells(self) -> list[str]:
        return [self.name, f"{self.seconds:.1f}", *(f"{each:.4f}" for each in self[2:])]


def compare(size: Size, engine: EngineSettings, folder: Path, search_seconds: float) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the JVM, whose tasks already fill the cores
    ratings = size.load()
    held_out = ratings.part(slice(len(ratings.values) // 25))
    train = ratings.part(slice(len(held_out.values), None))
    file = str(folder / "ratings.parquet")
    pq.write_table(pa.table(list(train), ["user_id", "item_id", "rating"]), file, 2**18)

    settings = Settings.model_construct(store=str(folder / "store"))
    with spark_context(engine) as spark, open_store(settings) as store:
        spark.setCheckpointDir(str(folder / "checkpoints"))  # or MLlib overflows the stack
        numbers = cluster_partitions(spark, engine.partitions, sample=size.ratings // 4)
        libraries, frame = _libraries(spark._jvm), SparkSession(spark).read.parquet(file)
        theirs, unfinished = _search(frame, numbers.count, size, held_out, search_seconds)
        best = min(theirs, key=lambda fit: fit.validation_rmse)
        near = [fit for fit in theirs if fit.validation_rmse <= NEARLY * best.validation_rmse]
        goal, seconds = best.test_rmse, min(fit.seconds for fit in near)

        source = FileSource(store, settings, ParquetRecords(file, settings.types), numbers)
        source.register_items()
        dataset, ours = source.load(), list[Fit]()
        _foldin(dataset, 1, held_out)  # loads the kernels
        for sweeps in SWEEPS:
            ours.append(_foldin(dataset, sweeps, held_out))
            if ours[-1].validation_rmse <= best.validation_rmse:
                break

    title = f"On Spark ({engine.master}, {numbers.count} partitions): {size}"
    header = ["solver", "seconds", "validation RMSE", "test RMSE"]
    print_table(title, header, [fit.cells() for fit in theirs + ours])
    last = ours[-1]
    sooner = f"{seconds / last.seconds:.1f}× sooner" if last.test_rmse <= goal else "no"
    print(f"\nMLlib's best, {goal:.4f} in {seconds:.1f} s, is reached: {sooner}. The goal is 2×.")
    print(f"MLlib ran on {libraries}.")
    if unfinished:
        print(f"MLlib may do better: the search was cut short in {', '.join(unfinished)}.")


def _libraries(jvm: Any) -> str:
    netlib = jvm.dev.ludovic.netlib
    found = netlib.blas.BLAS.getInstance(), netlib.lapack.LAPACK.getInstance()
    names = [each.getClass().getSimpleName() for each in found]
    return " and ".join(f"{name} ({'native' if 'JNI' in name else 'not native'})" for name in names)


def _search(
    frame: DataFrame, blocks: int, size: Size, held_out: Ratings, search_seconds: float
) -> tuple[list[Fit], list[str]]:
    """Every fit, and the settings whose best may lie beyond those that were tried."""
    (mean,) = frame.agg({"rating": "avg"}).collect()[0]
    frame = frame.withColumn("rating", col("rating") - mean).repartition(blocks).cache()
    als = partial(
        ALS,
        userCol="user_id",
        itemCol="item_id",
        numUserBlocks=blocks,
        numItemBlocks=blocks,
        seed=0,
    )
    als(maxIter=2).fit(frame)  # fills the cache, and warms the JVM
    fits, deadline = [], time.perf_counter() + search_seconds

    @cache
    def validation_rmse(ridge: float, rank: int, iterations: int) -> float:
        start = time.perf_counter()
        model = als(regParam=ridge, rank=rank, maxIter=iterations).fit(frame)
        seconds = time.perf_counter() - start
        p, q = _table(model.userFactors, size.users), _table(model.itemFactors, size.items)
        guesses = mean + np.vecdot(p[held_out.users], q[held_out.items])
        name = f"MLlib, λ {ridge}, rank {rank}, {iterations} iterations"
        fits.append(Fit(name, seconds, *_errors(guesses, held_out)))
        return fits[-1].validation_rmse

    chosen, unfinished = dict(START), []

    def rmse_with(name: str, value: float) -> float:
        return validation_rmse(*(chosen | {name: value}).values())

    for name, ladder in LADDERS.items():
        chosen[name], settled = _climb(ladder, chosen[name], partial(rmse_with, name), deadline)
        if not settled:
            unfinished.append(name)
    frame.unpersist()
    return fits, unfinished


def _climb(
    ladder: Sequence[float], start: float, rmse: Callable[[float], float], deadline: float
) -> tuple[float, bool]:
    """The best rung, and whether both its neighbours were tried and gained nothing."""
    at = ladder.index(start)
    while 0 < at < len(ladder) - 1:
        here = rmse(ladder[at])
        if time.perf_counter() > deadline:
            break
        step = min(at - 1, at + 1, key=lambda rung: rmse(ladder[rung]))
        if NEARLY * rmse(ladder[step]) >= here:
            return ladder[at], True
        at = step
    return ladder[at], False


def _table(factors: DataFrame, rows: int) -> Array:
    ids, vectors = zip(*factors.collect(), strict=True)
    table = np.zeros((rows, len(vectors[0])))
    table[list(ids)] = vectors
    return table


@with_one_blas_thread
def _foldin(dataset: PartitionedDataset, sweeps: int, held_out: Ratings) -> Fit:
    start = time.perf_counter()
    settings = TrainingSettings.model_construct(refine=sweeps)
    training = Training(dataset, settings, Content())
    assert training.scale
    svd = fit_ratings(training, training.scale)
    parts = dataset.partitions.map(partial(_fold_in, svd=svd, types=dataset.types)).collect()
    seconds = time.perf_counter() - start

    vectors = {int(id_): row for ids, rows in parts for id_, row in zip(ids, rows, strict=True)}
    codes = dataset.catalogue.encode(map(str, held_out.items.tolist()))
    guesses = np.full(len(codes), svd.scale.mean)
    for row, user in enumerate(held_out.users.tolist()):
        if user in vectors:
            guesses[row] = svd.ratings(svd.predict(vectors[user], codes[row : row + 1]))[0]
    return Fit(f"foldin, refine {sweeps}", seconds, *_errors(guesses, held_out))


def _fold_in(users: UserHistories, svd: BiasSvd, types: EventTypes) -> tuple[list[str], Floats]:
    touched = from_interests(users.histories, types, touched_items)
    return users.user_ids, svd.solve_users(users.ratings, touched)[0]


def _errors(guesses: Array, held_out: Ratings) -> tuple[float, float]:
    """The RMSE on the validation half, and on the test half."""
    validation, test = np.array_split(np.square(np.clip(guesses, 0.5, 5) - held_out.values), 2)
    return float(np.sqrt(validation.mean())), float(np.sqrt(test.mean()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.spark", description=__doc__)
    parser.add_argument("--master", default="local[*]")
    parser.add_argument("--size", type=int, nargs=3, default=SIZE)
    parser.add_argument("--search", type=float, default=200, help="no new step starts after this")
    arguments = parser.parse_args()
    with scratch_folder() as scratch:
        engine = EngineSettings.load(master=arguments.master)
        compare(Size(*arguments.size), engine, scratch, arguments.search)
