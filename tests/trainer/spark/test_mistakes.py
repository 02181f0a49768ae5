"""What is refused before any JVM starts."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from foldin.cli import cli
from foldin.core.errors import FoldinError, InvalidInput
from foldin.core.settings import Settings
from foldin.trainer.data.partitioned import LocalPartitioned
from foldin.trainer.data.store_partitions import StorePartition
from foldin.trainer.spark.store import store_partitions
from tests.service_process import free_port
from tests.spark_cluster import require_spark

ON_SPARK = ["--engine", "spark", "--master"]


def train(store, *flags):
    CliRunner().invoke(cli, ["train", "--store", str(store), *flags], catch_exceptions=False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--engine", "flink"], "--engine"),
        (["--engine", "spark"], "needs --master"),
        (["--parquet", "records", "--every", "1h"], "--every cannot"),
        (["--master", "local"], "need --engine spark"),
        ([*ON_SPARK, "local", "--refine", "0"], "--refine"),
        ([*ON_SPARK, "local", "--partitions", "0"], "--partitions"),
    ],
)
def test_flags_that_do_not_fit_get_a_message(tmp_path, flags, message):
    with pytest.raises(InvalidInput, match=message):
        train(tmp_path, *flags)


def test_missing_pyspark_gets_a_message(tmp_path):
    program = "import sys; sys.modules['pyspark'] = None; from foldin.cli import main; main()"
    command = [sys.executable, "-c", program, "train", "--store", tmp_path, *ON_SPARK, "local"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert said == "foldin: --engine spark needs pyspark: pip install 'foldin[spark]'\n"


def test_missing_java_gets_a_message(tmp_path, monkeypatch):
    require_spark()
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(InvalidInput, match="needs Java 17"):
        train(tmp_path, *ON_SPARK, "local")


def test_a_master_that_does_not_answer_gets_a_message(tmp_path):
    require_spark()
    with pytest.raises(FoldinError, match="no Spark master answers"):
        train(tmp_path, *ON_SPARK, f"spark://127.0.0.1:{free_port()}")


def test_a_worker_on_another_machine_refuses_a_sqlite_store(tmp_path, monkeypatch):
    shares = store_partitions(Settings(store=str(tmp_path)), LocalPartitioned([0]))
    monkeypatch.setattr("socket.gethostname", lambda: "elsewhere")
    with pytest.raises(InvalidInput, match=r"SQLite store serves one machine.* on elsewhere"):
        shares.map(StorePartition.read)


@pytest.mark.parametrize(
    ("master", "cores", "count"),
    [("local", None, 1), ("local[3,2]", None, 4), ("spark://a:1", "6", 8), ("yarn", None, 16)],
)
def test_the_default_partitions_are_a_power_of_two_that_the_options_fix(master, cores, count):
    require_spark()
    from foldin.trainer.spark.session import default_partitions

    options = {"spark.master": master} | ({"spark.cores.max": cores} if cores else {})
    assert default_partitions(options) == count
