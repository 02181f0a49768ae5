"""`foldin train --engine spark` on a real standalone cluster."""

import json
import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldin.core.data.user import User
from foldin.core.model.model import Model
from foldin.core.model.profile import fold_in, published_taste
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.io.exporter import export_store
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.data.store_partitions import load_dataset
from tests.service_process import FOLDIN, environment_of, eventually
from tests.spark_cluster import ENVIRONMENT, SparkCluster

PASSWORD = "correct-horse-battery"
BOTH_WORKERS = {"spark.cores.max": "2", "spark.scheduler.minRegisteredResourcesRatio": "1"}


@pytest.fixture
def cluster(tmp_path_factory):
    with SparkCluster(tmp_path_factory.mktemp("spark")) as running:
        yield running


@pytest.fixture
def start_training(cluster, tmp_path):
    """Each training's output goes to a file in the cluster's folder."""
    started = []

    def start(store, *flags, conf=None, **variables):
        command = [FOLDIN, "train", "--json", "--engine", "spark", "--master", cluster.url, *flags]
        settings = environment_of(store=store, spark_conf=BOTH_WORKERS | (conf or {}))
        with (cluster.folder / "driver.log").open("w") as log:
            env = settings | ENVIRONMENT | variables
            options = {"cwd": tmp_path, "env": env, "stdout": subprocess.PIPE, "stderr": log}
            started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def outcome(training, cluster):
    printed = training.communicate(timeout=900)[0]
    assert training.returncode == 0, cluster.log("driver")[-3000:]
    return json.loads(printed)


def refusal(training, cluster):
    training.communicate(timeout=900)
    assert training.returncode == 1
    assert "Traceback" not in cluster.log("driver")
    return cluster.log("driver").splitlines()[-1]


def wait_until_under_way(training, cluster):
    def is_under_way():
        assert training.poll() is None, cluster.log("driver")[-3000:]
        return cluster.tasks_done(worker=0) >= 20

    eventually(is_under_way, patience=600)


def model_in(store, settings, version):
    return Model.from_arrays(version, Registry(store, settings).load(version)[1])


def agreement(first, second):
    """The correlation between two models' cosines of item to item."""
    tables = (each.als.item_factors.trained for each in (first, second))
    return np.corrcoef([(table @ table.T).ravel() for table in tables])[0, 1]


def test_a_training_outlives_a_killed_worker(cluster, start_training, start_redis, copy_trained):
    redis = start_redis()
    url = copy_trained(redis.url).replace("//", f"//:{PASSWORD}@")
    redis.client.config_set("requirepass", PASSWORD)
    settings = Settings(store=url)
    with open_store(settings) as store:
        counted = store.read_value("live")
        shown_by_the_ui = {"spark.eventLog.enabled": "true", "spark.eventLog.compress": "false"}
        logs = shown_by_the_ui | {
            "spark.eventLog.dir": str(cluster.folder),
            "spark.log.level": "INFO",
        }
        training = start_training(url, "--refine", "2", conf=logs)
        wait_until_under_way(training, cluster)
        cluster.kill("worker-0")
        result = outcome(training, cluster)

        assert "Lost executor" in cluster.log("driver")
        assert (result["serving"], result["users"], result["ranker"]) == ("v2", 300, "learned")
        model = model_in(store, settings, "v2")
        assert model.bias_svd
        assert agreement(model, model_in(store, settings, "v1")) > 0.99
        for stored in (user for page in store.scan_users() for user in page):
            afresh = fold_in(model, User.unpack(stored.document), settings.types).taste
            np.testing.assert_allclose(published_taste(model, stored.vector), afresh, atol=1e-4)

        assert store.read_value("live") != counted
        replica = Replica(store)
        replica.sync()
        expected = count_trending(load_dataset(settings))
        np.testing.assert_array_equal(replica.live.trending.popularity, expected.popularity)

    shutil.rmtree(cluster.folder / "scratch")  # Spark's working data, which holds the tasks
    files = [path for path in cluster.folder.rglob("*") if path.is_file()]
    assert any(b"SparkListenerEnvironmentUpdate" in path.read_bytes() for path in files)
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []


@pytest.mark.soak
def test_a_sqlite_store_and_its_export_give_the_same_model(
    cluster, start_training, trained_folder, tmp_path
):
    settings = Settings(store=trained_folder)
    with open_store(settings) as store:
        export_store(store, settings, tmp_path / "export")
        for flags in ([], ["--parquet", "export"]):
            training = start_training("trained", "--partitions", "3", "--refine", "2", *flags)
            assert outcome(training, cluster)["held_back"] is None
        first, second = (model_in(store, settings, name).to_arrays() for name in ("v2", "v3"))
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


@pytest.mark.soak
def test_what_goes_wrong_on_a_worker_gets_one_message(
    cluster, start_training, trained_folder, tmp_path
):
    no_python = start_training(trained_folder, PYSPARK_PYTHON=str(tmp_path / "python"))
    assert "workers cannot run foldin" in refusal(no_python, cluster)

    rows = {"user_id": ["ada"], "item_id": ["film-1"], "type": ["wave"]}
    pq.write_table(pa.table(rows), tmp_path / "odd.parquet")
    odd = start_training(trained_folder, "--parquet", "odd.parquet")
    assert refusal(odd, cluster).startswith("foldin: unknown event type 'wave'")


@pytest.mark.soak
def test_records_that_are_lost_twice_are_not_read_anew(cluster, start_training, trained_folder):
    training = start_training(trained_folder)
    wait_until_under_way(training, cluster)
    for worker in ("worker-0", "worker-1"):
        cluster.kill(worker)
    cluster.add_worker()
    assert "lost both copies" in refusal(training, cluster)
    settings = Settings(store=trained_folder)
    with open_store(settings) as store:
        assert [each.name for each in Registry(store, settings).state().versions] == ["v1"]
