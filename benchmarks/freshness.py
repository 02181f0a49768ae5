"""How long one client of an idle server takes to post a rating and read the changed list."""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import Size
from benchmarks.table import print_table

ROUNDS = 500
LONG_HISTORY = 5_000


class Waits(NamedTuple):
    """Each is a p99, in milliseconds."""

    usual_user: float
    long_history: float


def measure(port: int, size: Size) -> Waits:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:

        def call(method: str, path: str, body: bytes | None = None) -> None:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            if (answer := reply.read()) and reply.status >= 300:
                raise SystemExit(f"{path} failed, so the figure is void: {answer[:200]!r}")

        def rate(user: str, item: int) -> None:
            rating = {"user_id": user, "item_id": f"i{item}", "rating": 1 + item % 5}
            call("POST", "/v1/ratings", json.dumps(rating).encode())

        def rate_and_read(user: str, item: int) -> None:
            rate(user, item)
            call("GET", f"/v1/users/{user}/recommendations?k=10")

        usual = _p99(lambda n: rate_and_read(f"u{n}", n))
        for item in range(_long_history(size)):
            rate("collector", ROUNDS + item)
        return Waits(usual, _p99(lambda n: rate_and_read("collector", n)))


def print_waits(waits: Mapping[str, Waits], size: Size, folder: Path) -> None:
    with (folder / "synced").open("wb", buffering=0) as file:

        def sync(_: int) -> None:
            file.write(bytes(100))
            os.fsync(file.fileno())

        disk = _p99(sync)
    print_table(
        f"A rating, then the changed list: p99 in ms (the disk's own sync takes {disk:.1f})",
        ["server", "a usual user", f"a user with {_long_history(size):,} ratings"],
        [[name, *(f"{wait:.1f}" for wait in each)] for name, each in waits.items()],
    )


def _long_history(size: Size) -> int:
    return min(LONG_HISTORY, size.items // 2)


def _p99(action: Callable[[int], None]) -> float:
    moments = [time.perf_counter()]
    for n in range(ROUNDS):
        action(n)
        moments.append(time.perf_counter())
    return float(np.percentile(np.diff(moments), 99) * 1000)
