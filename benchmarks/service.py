"""Top-10 lists over HTTP: foldin beside the servers of `baseline.py`.

Each server is one uvicorn worker, and runs alone with wrk and its store on the same cores. Users
are drawn uniformly, and a failed request voids the run. foldin imports, trains and serves through
its command line with default settings, on a new store. Every Redis syncs each write to disk.

- Hot users: each user has been asked for once before the clock starts.
- Cold users: the hot users' memory is cut to 1 MB, so that nearly every request goes to the store.
- One in ten a rating: as for hot users, but a tenth of the requests post a rating.
- Ratings only: durable single writes from 64 connections, where the others have 32.

The baseline keeps no user in memory, so its one figure for reads stands beside the first two. The
p99 is that of a saturated server: it is mostly the wait behind the other connections.
"""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks import baseline, freshness
from benchmarks.datasets import Size, scratch_folder
from benchmarks.processes import default_settings, durable_redis, server
from benchmarks.score import Foldin
from benchmarks.table import print_table
from benchmarks.wrk import Load, measure, visit_every_user

STORES = ["sqlite", "redis"]
READS, HOT, COLD = "reads", "hot users", "cold users"
MIXED, WRITES = "one in ten a rating", "ratings only"
WRITE_SHARE = 0.1


class Figures(NamedTuple):
    loads: dict[tuple[str, str], Load]
    """By server and traffic."""
    waits: dict[str, freshness.Waits]
    """By server."""


def compare(size: Size, stores: Sequence[str], seconds: int) -> None:
    for program in ("wrk", "redis-server"):
        if not shutil.which(program):
            raise SystemExit(f"this needs {program}: install it with apt or brew")
    figures = Figures({}, {})
    with scratch_folder() as folder:
        _measure_baselines(figures, size, folder, seconds)
        for store in stores:
            _measure_foldin(figures, size, store, folder, seconds)
        _print_loads(figures.loads)
        freshness.print_waits(figures.waits, size, folder)


def _print_loads(loads: dict[tuple[str, str], Load]) -> None:
    rows = []
    for (name, traffic), (rate, p99) in loads.items():
        peer = loads["baseline", READS if traffic in (HOT, COLD) else traffic]
        ratio = rate / peer.requests_per_second
        rows.append([name, traffic, f"{rate:,.0f}", f"{p99:.1f}", f"{ratio:.2f}×"])
    header = ["server", "traffic", "requests/s", "p99, ms", "beside the baseline"]
    print_table("Top 10 over HTTP, one worker", header, rows)


def _measure_baselines(figures: Figures, size: Size, folder: Path, seconds: int) -> None:
    loads = figures.loads
    uvicorn = [sys.executable, "-m", "uvicorn", "--no-access-log", "--log-level", "warning"]
    with durable_redis(folder / "baseline-redis") as url:
        env = os.environ | baseline.prepare(size, folder, url)
        with server(*uvicorn, "--factory", "benchmarks.baseline:create", env=env) as port:
            loads["empty route", READS] = measure(port, size, seconds, "/empty")
            loads["empty route", WRITES] = measure(port, size, seconds, "/empty", write_share=1)
            loads["static baseline", READS] = measure(port, size, seconds, "/static")
            loads["baseline", READS] = measure(port, size, seconds)
            _measure_writes(figures, "baseline", port, size, seconds)


def _measure_foldin(figures: Figures, size: Size, store: str, folder: Path, seconds: int) -> None:
    foldin, name = Foldin(folder), f"foldin, {store}"
    with ExitStack() as stack:
        place = folder / store
        url = stack.enter_context(durable_redis(place)) if store == "redis" else str(place)
        stack.callback(foldin.stop)

        foldin.env = default_settings(url, folder) | {"FOLDIN_HOT_USERS_MB": "1"}
        foldin.run("import", str(size.file()))
        foldin.run("train")
        foldin.serve()
        if foldin.call("GET", "/v1/users/u0/recommendations")["strategy"] != "personalized":
            raise SystemExit("foldin is serving its fallback, so the figures would be void")
        figures.loads[name, COLD] = measure(foldin.port, size, seconds)
        foldin.stop()

        foldin.env = default_settings(url, folder)
        foldin.serve()
        visit_every_user(foldin.port, size)
        figures.loads[name, HOT] = measure(foldin.port, size, seconds)
        _measure_writes(figures, name, foldin.port, size, seconds)


def _measure_writes(figures: Figures, name: str, port: int, size: Size, seconds: int) -> None:
    """Last, so that every server's reads meet the same histories."""
    figures.loads[name, MIXED] = measure(port, size, seconds, write_share=WRITE_SHARE)
    figures.waits[name] = freshness.measure(port, size)
    figures.loads[name, WRITES] = measure(port, size, seconds, write_share=1)
