"""Real stores for every test: a folder, and a `redis-server` on a free loopback port."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest
import redis

from core.settings import Settings
from core.store.opening import open_store

SAFE_REDIS = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}


class RedisServer:
    def __init__(self, folder, options):
        if not shutil.which("redis-server"):
            hint = "needs redis-server: `apt install redis-server` or `brew install redis`"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(hint)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder = folder
        self.client = redis.Redis.from_url(self.url, protocol=2)
        options = {"bind": "127.0.0.1", "port": self.port, "save": '""', **SAFE_REDIS, **options}
        (folder / "redis.conf").write_text("".join(f"{k} {v}\n" for k, v in options.items()))

    def start(self):
        command = ["redis-server", self.folder / "redis.conf", "--logfile", "redis.log"]
        self.process = subprocess.Popen(command, cwd=self.folder)
        while not self._answers():
            assert self.process.poll() is None, (self.folder / "redis.log").read_text()
            time.sleep(0.01)

    def kill(self):
        """As `kill -9`. `start` brings it back on the same port and files."""
        self.client.close()
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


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
