"""HTTP load from wrk: one thread that keeps its connections busy."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import Size

CONNECTIONS = 32
WRITE_CONNECTIONS = 64
WARM_UP_SECONDS = 2


class Load(NamedTuple):
    requests_per_second: float
    p99_ms: float


def measure(
    port: int, size: Size, seconds: int, prefix: str = "/v1", write_share: float = 0
) -> Load:
    """Every server meets the same sequence of requests, after a warm-up with another sequence."""
    traffic = (prefix, size.users, size.items, write_share)
    connections = WRITE_CONNECTIONS if write_share == 1 else CONNECTIONS
    _wrk("load.lua", port, connections, WARM_UP_SECONDS, *traffic, 1)
    output = _wrk("load.lua", port, connections, seconds, *traffic, 2)
    rate, p99, failures = map(float, output.split()[-3:])
    if failures:
        raise SystemExit(f"{failures:.0f} requests to {prefix} failed, so the figure is void")
    return Load(rate, p99)


def visit_every_user(port: int, size: Size) -> None:
    _wrk("visit.lua", port, CONNECTIONS, 3600, size.users)


def _wrk(script: str, port: int, connections: int, seconds: int, *arguments: object) -> str:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s"]
    command += ["-s", str(Path(__file__).with_name(script)), f"http://127.0.0.1:{port}", "--"]
    return subprocess.check_output([*command, *map(str, arguments)], text=True)
