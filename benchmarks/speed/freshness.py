"""How long one client of an idle server takes to post a rating and read the changed list.

The servers take turns, and so does a plain write and sync of the same disk.
"""

import json
import os
import time
from collections.abc import Mapping
from contextlib import closing
from itertools import count, product
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import scratch_folder
from benchmarks.speed.connection import Connection
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.rounds import seconds_of
from benchmarks.speed.servers import BASELINE, Server, in_turns

_TRIES_PER_ROUND = 200
_LONG_HISTORY = 5_000
_BATCH = 1_000


class Freshness(NamedTuple):
    """Each figure is a p99, in milliseconds."""

    by_user: dict[str, dict[str, float]]
    """By the kind of user, then by server."""
    disk: float

    def add_to(self, report: Report) -> None:
        names = list(next(iter(self.by_user.values())))
        report.table(
            f"A rating, then the changed list: p99 in ms. The disk's own sync: {self.disk:.1f}",
            ["server", *self.by_user],
            [[name, *(f"{each[name]:.1f}" for each in self.by_user.values())] for name in names],
        )
        names.remove(BASELINE)
        for name, (whose, waits) in product(names, self.by_user.items()):
            what = f"{name}: a rating, then the list, p99 for {whose}"
            report.under(what, waits[name], round(5 + self.disk, 1), "ms", waits[BASELINE])


def measure(servers: Mapping[str, Server], plan: Plan) -> Freshness:
    size, syncs = plan.medium, list[float]()
    length = min(_LONG_HISTORY, size.items // 2)
    for name, server in servers.items():
        _collect(server, length, in_batches=name != BASELINE)

    def p99s(user: str | None) -> dict[str, float]:
        numbers = {server: count() for server in servers.values()}

        def turn(server: Server) -> list[float]:
            syncs.extend(_syncs())
            with closing(Connection(server.port)) as connection:
                return [
                    _rate_and_read(connection, user or f"u{next(numbers[server]) % size.users}")
                    for _ in range(_TRIES_PER_ROUND)
                ]

        return {name: _p99(each) for name, each in in_turns(servers, turn, plan.rounds).items()}

    waits = {"a usual user": p99s(None), f"a user with {length:,} ratings": p99s("collector")}
    return Freshness(waits, _p99(syncs))


def _rate_and_read(connection: Connection, user_id: str) -> float:
    """The user rates the first item of their list, which the next list must then leave out."""
    first = json.loads(connection.recommend(user_id))["items"][0]["item_id"]
    rating, start = _rating(user_id, int(first[1:])), time.perf_counter()
    connection.call("/v1/ratings", rating)
    reply = connection.recommend(user_id)
    seconds = time.perf_counter() - start
    if any(item["item_id"] == first for item in json.loads(reply)["items"]):
        raise RuntimeError("a list ignored the rating before it, so the figures are void")
    return seconds


def _collect(server: Server, length: int, in_batches: bool) -> None:
    ratings = [_rating("collector", item) for item in range(length)]
    batches = [ratings[start : start + _BATCH] for start in range(0, length, _BATCH)]
    with closing(Connection(server.port)) as connection:
        for body in batches if in_batches else ratings:
            connection.call("/v1/ratings", body)


def _rating(user_id: str, item: int) -> dict[str, object]:
    return {"user_id": user_id, "item_id": f"i{item}", "rating": 1 + item % 5}


def _syncs() -> list[float]:
    with scratch_folder() as folder, (folder / "synced").open("wb", buffering=0) as file:

        def sync() -> None:
            file.write(bytes(100))
            os.fsync(file.fileno())

        return [seconds_of(sync) for _ in range(_TRIES_PER_ROUND // 4)]


def _p99(seconds: list[float] | list[list[float]]) -> float:
    return float(np.percentile(seconds, 99) * 1000)
