"""Open-loop load: requests arrive at random moments, however the server is doing.

A wait counts from the moment that its request was due, so a stall is charged to every request
that it holds up.
"""

import math
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from benchmarks.speed.connection import Connection, FailedRequest
from benchmarks.speed.servers import Server

_CONNECTIONS = 16


@dataclass
class Waits:
    seconds: list[float] = field(default_factory=list)
    failures: list[Exception] = field(default_factory=list)

    def ms(self, percentile: float) -> float:
        return float(np.percentile(self.seconds, percentile) * 1000)


def during(work: Callable[[], object], server: Server, rate: float, users: int) -> Waits:
    """Top-10 lists for users drawn uniformly, at `rate` a second, for as long as `work` takes."""
    waits, end = Waits(), math.inf

    def keep_asking() -> None:
        with closing(Connection(server.port)) as connection:
            due = time.perf_counter()
            while (due := due + random.expovariate(rate / _CONNECTIONS)) < end:
                time.sleep(max(due - time.perf_counter(), 0))
                try:
                    connection.recommend(f"u{random.randrange(users)}", server.prefix)
                except FailedRequest as failure:
                    waits.failures.append(failure)
                waits.seconds.append(time.perf_counter() - due)

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        askers = [pool.submit(keep_asking) for _ in range(_CONNECTIONS)]
        try:
            work()
        finally:
            end = time.perf_counter()
    for asker in askers:
        asker.result()
    return waits
