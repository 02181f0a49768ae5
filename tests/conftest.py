"""Real parts for every test: both stores, empty or trained, and the service itself."""

import os
import shutil
from contextlib import ExitStack

import pytest
import redis

from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.sample import write_sample
from tests.redis_server import RedisServer
from tests.service_process import ServiceProcess


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    """No test sees the developer's own settings, or writes to their model cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith("FOLDIN_"):
                patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def start_redis(tmp_path_factory):
    """Starts a Redis with safe settings but for those given: `start_redis(appendonly="no")`."""
    with ExitStack() as servers:

        def start(**options):
            options = {name.replace("_", "-"): value for name, value in options.items()}
            return servers.enter_context(RedisServer(tmp_path_factory.mktemp("redis"), options))

        yield start


@pytest.fixture(scope="session")
def _shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), {}) as server:
        yield server


@pytest.fixture
def redis_url(_shared_redis):
    _shared_redis.client.flushall()
    return _shared_redis.url


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis_url")
    return str(tmp_path / "store")


@pytest.fixture
def settings(store_url):
    return Settings(store=store_url)


@pytest.fixture
def store(settings):
    with open_store(settings) as opened:
        yield opened


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The files of a small film site: `user-1` to `user-300`, and `film-1` to `film-160`."""
    return write_sample(tmp_path_factory.mktemp("sample"), 300, 160, ratings_per_user=25)


def _import_and_train(url, sample):
    from foldin.cli.loading import import_files
    from foldin.trainer.pipeline import train

    settings = Settings(store=url)
    with open_store(settings) as opened:
        import_files(opened, settings, sample.ratings, items=sample.items)
        train(opened, settings, TrainingSettings())


@pytest.fixture(scope="session")
def _trained_original(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("trained") / "store"
    _import_and_train(str(folder), sample)
    return folder


@pytest.fixture(scope="session")
def _trained_keys(tmp_path_factory, sample):
    with RedisServer(tmp_path_factory.mktemp("redis"), {}) as server:
        _import_and_train(server.url, sample)
        return {key: server.client.dump(key) for key in server.client.scan_iter()}


@pytest.fixture(scope="session")
def copy_trained(request):
    """`copy_trained(url)` puts the sample and its model in a new folder, or in an empty Redis."""

    def copy(url):
        if str(url).startswith("redis://"):
            with redis.Redis.from_url(url) as client, client.pipeline() as restoring:
                for key, value in request.getfixturevalue("_trained_keys").items():
                    restoring.restore(key, 0, value)
                restoring.execute()
        else:
            shutil.copytree(request.getfixturevalue("_trained_original"), url)
        return str(url)

    return copy


@pytest.fixture
def trained_folder(copy_trained, tmp_path):
    """A trained SQLite store of this test's own, as a value for FOLDIN_STORE."""
    return copy_trained(tmp_path / "trained")


@pytest.fixture
def trained_url(copy_trained, store_url):
    """The same, once for each kind of store."""
    return copy_trained(store_url)


@pytest.fixture
def serve(tmp_path_factory):
    """Starts `foldin serve` for this test: `serve(trained_folder, workers=2, api_key="…")`."""
    yield from _services(tmp_path_factory)


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory):
    """The same, for a fixture that a file's tests share. A start takes seconds."""
    yield from _services(tmp_path_factory)


def _services(tmp_path_factory):
    with ExitStack() as services:

        def start(store, **settings):
            folder = tmp_path_factory.mktemp("service")
            return services.enter_context(ServiceProcess(folder, store=store, **settings))

        yield start


@pytest.fixture(scope="session")
def film_records(tmp_path_factory):
    """Histories and items of a larger film site, for `dataset_of`. Treat them as read-only."""
    from tests.worlds import read_sample

    folder = tmp_path_factory.mktemp("films")
    return read_sample(write_sample(folder, 900, 320, ratings_per_user=25, end=1_700_000_000))


@pytest.fixture(scope="session")
def _film_model(film_records):
    from foldin.trainer.fitting import fit_model
    from tests.worlds import dataset_of

    dataset = dataset_of(*film_records)
    return fit_model(dataset, TrainingSettings()).model, dataset


@pytest.fixture
def films(_film_model):
    """That site's model in service, in this process: a `World` of this test's own."""
    from tests.worlds import World

    return World.of(*_film_model)
