"""A real `redis-server` on a free loopback port."""

import os
import shutil
import subprocess
import time

import pytest
import redis

from tests.service_process import free_port

SAFE_REDIS = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}


class RedisServer:
    def __init__(self, folder, options, *, sentinel=False):
        if not shutil.which("redis-server"):
            hint = "needs redis-server: `apt install redis-server` or `brew install redis`"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(hint)
        self.port = options.get("port") or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder = folder
        self.client = redis.Redis.from_url(
            self.url, protocol=2, password=options.get("requirepass")
        )
        self._flags = ["--sentinel"] if sentinel else []
        usual = {} if sentinel else {"save": '""', **SAFE_REDIS}
        options = {"bind": "127.0.0.1", "port": self.port, **usual, **options}
        (folder / "redis.conf").write_text("".join(f"{k} {v}\n" for k, v in options.items()))

    def start(self):
        command = ["redis-server", self.folder / "redis.conf", "--logfile", "redis.log"]
        # It inherits an ignored SIGXFSZ, so a limit on file size fails writes as a full disk does.
        self.process = subprocess.Popen(
            command + self._flags, cwd=self.folder, restore_signals=False
        )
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
