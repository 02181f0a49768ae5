"""A real `foldin serve` on a free loopback port."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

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


@contextmanager
def frozen(*pids):
    """The processes hang meanwhile."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def _is_running(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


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

    def log_lines(self):
        return [json.loads(line) for line in self.log.splitlines() if line.startswith("{")]

    def worker_pids(self):
        ready = [line["pid"] for line in self.log_lines() if line["message"].startswith("ready on")]
        return [pid for pid in ready if _is_running(pid)]

    def client_of(self, worker_pid):
        """Its one connection goes to this worker, since the others sleep while it is made."""
        client = self.client(limits=httpx.Limits(max_connections=1, keepalive_expiry=None))
        with frozen(*(pid for pid in self.worker_pids() if pid != worker_pid)):
            client.get("/healthz")
        return client

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def port_is_free(self):
        with suppress(OSError), socket.create_server(("127.0.0.1", self.settings["port"])):
            return True
        return False

    def start(self):
        """Returns once every worker answers. After a `kill`, it starts again on the same port."""
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [FOLDIN, "serve"],
                env=environment_of(**self.settings) | {"TMPDIR": str(self._log.parent)},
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
