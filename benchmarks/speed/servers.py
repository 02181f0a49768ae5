"""The servers under test, and the rounds of load in which they take turns."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from statistics import median
from typing import IO, NamedTuple

from benchmarks.datasets import Size
from benchmarks.processes import listening
from benchmarks.score import INSTALLED_COMMAND
from benchmarks.speed import wrk
from benchmarks.speed.connection import Connection
from benchmarks.speed.plan import Plan
from benchmarks.speed.rounds import alternating, median_ratio
from benchmarks.speed.stores import Place
from foldin import Client

BASELINE, STATIC, EMPTY = "baseline", "static baseline", "empty route"
ALL_COLD = {"FOLDIN_HOT_USERS_MB": "1"}

_LAST_WRITES = 0.3
"""Seconds for them to reach the store. One that is stopped midway would miss its deadline."""

_seeds = count(1)


class Server(NamedTuple):
    port: int
    pid: int
    prefix: str = "/v1"
    users: int | None = None
    """How many of the users it is asked for, if not all."""

    def client(self) -> Client:
        return Client(f"http://127.0.0.1:{self.port}", timeout=60, retries=0)

    def degraded_lists(self) -> int:
        """Those that foldin has so far answered without its store, which was too slow."""
        with closing(Connection(self.port)) as connection:
            metrics = connection.call("/metrics")
        return int(float(metrics.split(b'foldin_store_errors_total{during="list"}')[1].split()[0]))


class Loads(NamedTuple):
    """Requests a second under one kind of traffic: by server, then by round."""

    rates: dict[str, list[float]]

    def rate(self, name: str) -> float:
        return median(self.rates[name])

    def ratio(self, name: str, peer: str) -> float:
        return median_ratio(self.rates[name], self.rates[peer])

    def beside(self, name: str, peer: str) -> tuple[str, str, float]:
        rates = f"{self.rate(name):,.0f}/s", f"{self.rate(peer):,.0f}/s, {peer}"
        return *rates, self.ratio(name, peer)

    def rows(self, traffic: str) -> list[list[str]]:
        return [
            [
                traffic,
                name,
                f"{self.rate(name):,.0f}",
                f"{min(rates):,.0f} to {max(rates):,.0f}",
                f"{self.ratio(name, BASELINE):.2f}×",
            ]
            for name, rates in self.rates.items()
        ]


LOAD_HEADER = ["traffic", "server", "requests/s", "by round", "beside the baseline"]


@contextmanager
def foldin(
    place: Place,
    *options: str,
    command: Sequence[str] = (INSTALLED_COMMAND,),
    env: dict[str, str] | None = None,
    stdout: IO[str] | None = None,
) -> Iterator[Server]:
    serve = [*command, "serve", *options]
    with listening(*serve, env=place.env | (env or {}), stdout=stdout) as (port, pid):
        server = Server(port, pid)
        with server.client() as client:
            if client.recommend("u0")["strategy"] != "personalized":
                raise RuntimeError("foldin serves its fallback, so the figures would be void")
        yield server


def load(servers: Mapping[str, Server], size: Size, plan: Plan, write_share: float = 0) -> Loads:
    """After a warm-up. In a round all meet the same requests, and no two rounds are alike."""
    seeds = [next(_seeds) for _ in range(1 + plan.rounds)]
    left = {server: iter(seeds) for server in servers.values()}

    def turn(seconds: int, server: Server) -> float:
        traffic = wrk.Traffic(server.prefix, server.users or size.users, size.items, write_share)
        return wrk.measure(server.port, traffic, seconds, next(left[server]))

    in_turns(servers, partial(turn, 1), rounds=1)
    return Loads(in_turns(servers, partial(turn, plan.seconds), plan.rounds))


def in_turns[Result](
    servers: Mapping[str, Server], turn: Callable[[Server], Result], rounds: int
) -> dict[str, list[Result]]:
    """The others are stopped meanwhile, so each pays for its own background work and no other."""

    def alone(server: Server) -> Result:
        os.kill(server.pid, signal.SIGCONT)
        result = turn(server)
        with closing(Connection(server.port)) as connection:  # behind what wrk left unanswered
            connection.recommend("u0")
        time.sleep(_LAST_WRITES)
        os.kill(server.pid, signal.SIGSTOP)
        return result

    try:
        for server in servers.values():
            os.kill(server.pid, signal.SIGSTOP)
        return alternating({name: partial(alone, each) for name, each in servers.items()}, rounds)
    finally:
        for server in servers.values():
            os.kill(server.pid, signal.SIGCONT)
