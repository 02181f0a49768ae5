"""HTTP load from wrk: one thread that keeps its connections busy."""

import subprocess
from pathlib import Path
from typing import NamedTuple

CONNECTIONS = 32
WRITE_CONNECTIONS = 64


class Traffic(NamedTuple):
    """The arguments of load.lua."""

    prefix: str
    users: int
    items: int
    write_share: float = 0


def measure(port: int, traffic: Traffic, seconds: int, seed: int) -> float:
    """Requests a second."""
    connections = WRITE_CONNECTIONS if traffic.write_share == 1 else CONNECTIONS
    output = _wrk("load.lua", port, connections, seconds, *traffic, seed)
    rate, failures = map(float, output.split()[-2:])
    if failures:
        raise RuntimeError(f"{failures:.0f} requests failed, so the figure is void")
    return rate


def visit(port: int, users: int) -> None:
    """Ask once for the list of each of the first users."""
    _wrk("visit.lua", port, CONNECTIONS, 3600, users)


def _wrk(script: str, port: int, connections: int, seconds: int, *arguments: object) -> str:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s"]
    command += ["-s", str(Path(__file__).with_name(script)), f"http://127.0.0.1:{port}", "--"]
    return subprocess.check_output([*command, *map(str, arguments)], text=True)
