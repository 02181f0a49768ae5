"""A real `foldin serve` on a free loopback port."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

FOLDIN = Path(sys.executable).with_name("foldin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, patience=60):
    """Waits until `condition()` is true, and returns it. The patience only ends a failing test."""
    deadline = time.monotonic() + patience
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


def environment_of(**settings):
    """`api_key="x"` is FOLDIN_API_KEY=x. Anything but text and paths is written as JSON."""
    return os.environ | {
        f"FOLDIN_{name.upper()}": str(value) if isinstance(value, str | Path) else json.dumps(value)
        for name, value in settings.items()
    }


class ServiceProcess:
    """`url` is its address, `http` a client that sends its key, and `log` all that it printed."""

    def __init__(self, folder, **settings):
        self.settings = {"port": free_port(), "workers": 1, **settings}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.http = self.client()
        self._log = folder / "service.log"

    def client(self, **options):
        key = self.settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        options = {"headers": headers, "timeout": 60, "trust_env": False, **options}
        return httpx.Client(base_url=self.url, **options)

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        """Returns once every worker answers. After a `kill`, it starts again on the same port."""
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [FOLDIN, "serve"],
                env=environment_of(**self.settings),
                cwd=self._log.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            eventually(self._is_ready, patience=240)  # a cold Numba cache compiles every kernel
        except BaseException:
            self.kill()
            raise

    def kill(self):
        """As `kill -9` of the command and its workers."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.http.close()
        self.kill()

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            started = self.log.count("ready on") >= self.settings["workers"]
            return started and self.http.get("/readyz").is_success
        return False
