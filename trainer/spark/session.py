"""Starting and stopping Spark, and turning its failures into one message each."""

import json
import os
import re
import shutil
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from foldin.core import errors
from foldin.core.errors import InvalidInput
from foldin.core.numeric.parallel import core_count
from foldin.core.settings import EngineSettings
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.spark import ClusterFailed

try:
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException

    from foldin.trainer.spark.partitioned import SparkPartitioned
except ImportError:
    raise InvalidInput("--engine spark needs pyspark: pip install 'foldin[spark]'") from None

_NEEDS_JAVA = "--engine spark needs Java 17 or newer: install it, or set JAVA_HOME"
_PATIENCE_SECONDS = 30
_CLUSTER_PARTITIONS = 16
_SAMPLE = 2_000_000
"""Records that the driver takes. No fewer than validation uses on one machine, or lists suffer."""
_QUIET = Path(__file__).with_name("log4j2.properties")
_DEFAULTS = {
    "spark.app.name": "foldin train",
    "spark.ui.enabled": "false",  # it would listen on every address, with no password
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.extraJavaOptions": f"-Dlog4j.configurationFile={_QUIET.as_uri()}",
    "spark.driver.memory": "4g",
    "spark.driver.maxResultSize": "0",
    "spark.locality.wait": "0",
    "spark.rdd.compress": "false",  # vectors hardly shrink
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    "spark.executorEnv.PYTHONSAFEPATH": "1",  # or the working folder could shadow a module
}
_ON_THIS_MACHINE = re.compile(r"local(\[.*)?|spark://(127\.0\.0\.1|localhost):\d+")
_PYTHON_ERROR = re.compile(r"^([\w.]+): (.*)\s+(SQLSTATE.*\s+)?at org\.apache\.spark\.api", re.M)
"""The last line of a task's traceback, which the JVM's own frames follow."""


@contextmanager
def spark_context(engine: EngineSettings) -> Iterator[SparkContext]:
    """Run a Spark context. Its failures are raised as foldin's errors."""
    master = engine.master or ""
    _check_java()
    _check_reachable(master)
    if _ON_THIS_MACHINE.fullmatch(master):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")  # nobody else need reach the driver
    given = {k: v if isinstance(v, str) else json.dumps(v) for k, v in engine.spark_conf.items()}
    options = _DEFAULTS | given | {"spark.master": master}
    os.environ.setdefault("PYSPARK_PYTHON", options.get("spark.pyspark.python", sys.executable))
    warnings.filterwarnings("ignore", "PySpark does not .* pandas")  # which nothing here uses
    try:
        # One serializer for all RDDs, or each union would pass its data through Python again.
        with SparkContext(conf=SparkConf().setAll(list(options.items())), batchSize=-1) as spark:
            yield spark
    except (Py4JError, PySparkException, ConnectionError) as failure:
        raise _explained(failure) from None


def cluster_partitions(
    spark: SparkContext, count: int | None, sample: int = _SAMPLE
) -> Partitioned[int]:
    """The partitions' numbers, after checking that the cluster runs this version of foldin."""
    note = "Waiting for Spark: has the cluster a worker with free cores and memory?"
    reminder = threading.Timer(_PATIENCE_SECONDS, print, [note], {"file": sys.stderr})
    reminder.start()
    try:
        probe = SparkPartitioned.numbered(spark, spark.defaultParallelism, sample)
        found = set(probe.map(lambda _: version("foldin")).collect())
    finally:
        reminder.cancel()
    if others := found - {ours := version("foldin")}:
        raise InvalidInput(f"Spark's workers have foldin {min(others)}: install {ours} there")
    options = dict(spark.getConf().getAll())
    return SparkPartitioned.numbered(spark, count or default_partitions(options), sample)


def default_partitions(options: dict[str, str]) -> int:
    """One partition for each core asked for, rounded up to a power of two like Redis's shards.

    The cores that a cluster has granted so far vary from run to run, and the model would with them.
    """
    local = re.match(r"local(?:$|\[(\d+|\*))", options["spark.master"])
    if local:
        cores = core_count() if local[1] == "*" else int(local[1] or 1)
    else:
        cores = int(options.get("spark.cores.max", _CLUSTER_PARTITIONS))
    return 1 << (cores - 1).bit_length()


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        raise InvalidInput(_NEEDS_JAVA)


def _check_reachable(master: str) -> None:
    """Spark itself would try for a minute, and then not say why it stopped."""
    if address := re.fullmatch(r"spark://([\w.-]+):(\d{1,5})", master):
        try:
            socket.create_connection((address[1], int(address[2])), _PATIENCE_SECONDS).close()
        except OSError, OverflowError:
            raise ClusterFailed(f"no Spark master answers at {master}") from None


def _explained(error: Exception) -> errors.FoldinError:
    try:
        failure = str(error)  # which asks the JVM
    except ConnectionError:
        failure = ""
    if not failure or isinstance(error, ConnectionError):
        return ClusterFailed("Spark's driver died: it may need more spark.driver.memory")
    if "JAVA_GATEWAY_EXITED" in failure:
        return InvalidInput(f"Spark did not start. Check --master. Also, {_NEEDS_JAVA}")
    if "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND" in failure:
        return ClusterFailed("Spark lost both copies of some records: train again")
    if "Cannot run program" in failure or "ModuleNotFoundError" in failure:
        return InvalidInput(
            f"Spark's workers cannot run foldin with {os.environ['PYSPARK_PYTHON']}: "
            "install it on each of them, and name their Python in PYSPARK_PYTHON"
        )
    if raised := _PYTHON_ERROR.search(failure):
        module, _, name = raised[1].rpartition(".")
        if module == errors.__name__:
            return getattr(errors, name)(raised[2])  # type: ignore[no-any-return]
        return ClusterFailed(f"a Spark task failed with {raised[1]}: {raised[2]}")
    lines = failure.splitlines()
    reason = next((line[2:] for line in lines if line.startswith(": ")), lines[0])
    return ClusterFailed(f"Spark failed: {reason}")
