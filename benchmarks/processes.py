"""The processes under test. A server is on loopback, and lasts as long as a `with` block."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def default_settings(store: str, folder: Path) -> dict[str, str]:
    """An environment for foldin with none of the caller's own settings."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("FOLDIN_")}
    return env | {"FOLDIN_STORE": store, "FOLDIN_CACHE_DIR": str(folder / "models")}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def server(*command: str, env: dict[str, str] | None = None) -> Iterator[int]:
    with listening(*command, env=env) as (port, _):
        yield port


@contextmanager
def listening(
    *command: str, env: dict[str, str] | None = None, stdout: IO[str] | None = None
) -> Iterator[tuple[int, int]]:
    """Runs the command with `--port`. Gives the port, once it is open, and the process's id."""
    port, stdout = free_port(), stdout or sys.stderr
    with subprocess.Popen([*command, "--port", str(port)], env=env, stdout=stdout) as process:
        try:
            while not _is_open(port):
                if process.poll() is not None:
                    raise SystemExit(f"{' '.join(command)} did not start")
                time.sleep(0.02)
            yield port, process.pid
        finally:
            process.terminate()


@contextmanager
def durable_redis(folder: Path) -> Iterator[str]:
    """The URL of an empty Redis that syncs each write before it answers."""
    folder.mkdir()
    local = ["--bind", "127.0.0.1", "--dir", str(folder), "--logfile", "redis.log", "--save", ""]
    durable = ["--appendonly", "yes", "--appendfsync", "always"]
    no_rewrites = ["--auto-aof-rewrite-percentage", "0"]  # one would take a core from some round
    with server("redis-server", *local, *durable, *no_rewrites) as port:
        yield f"redis://127.0.0.1:{port}"


def _is_open(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
