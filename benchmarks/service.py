"""Top-10 lists over HTTP: foldin beside the servers of `baseline.py`.

Each server is one uvicorn worker, and runs alone with wrk and its store on the same cores. Users
are drawn uniformly, and a failed request voids the run. foldin imports, trains and serves through
its command line with default settings, on a new store. Every Redis syncs each write to disk.

- Hot users: each user has been asked for once before the clock starts.
- Cold users: the hot users' memory is cut to 1 MB, so that nearly every request goes to the store.
- One in ten a rating: as for hot users, but a tenth of the requests post a rating.

The baseline keeps no user in memory, so its one figure for reads stands beside the first two. The
p99 is that of a saturated server: it is mostly the wait behind the other connections.
"""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import baseline
from benchmarks.datasets import CACHE, Size
from benchmarks.processes import durable_redis, server
from benchmarks.score import Foldin
from benchmarks.table import print_table
from benchmarks.wrk import Load, measure, visit_every_user

STORES = ["sqlite", "redis"]
READS, HOT, COLD, MIXED = "reads", "hot users", "cold users", "one in ten a rating"
WRITE_SHARE = 0.1

Loads = dict[tuple[str, str], Load]
"""By server and traffic."""


def compare(size: Size, stores: Sequence[str], seconds: int) -> None:
    for program in ("wrk", "redis-server"):
        if not shutil.which(program):
            raise SystemExit(f"this needs {program}: install it with apt or brew")
    size.file()
    # Not in the system's temporary folder, which may be in memory, where a sync is free.
    with TemporaryDirectory(dir=CACHE) as folder:
        loads = _baselines(size, Path(folder), seconds)
        for store in stores:
            loads |= _foldin(size, store, Path(folder), seconds)

    rows = []
    for (name, traffic), (rate, p99) in loads.items():
        peer = loads["baseline", MIXED if traffic == MIXED else READS]
        ratio = rate / peer.requests_per_second
        rows.append([name, traffic, f"{rate:,.0f}", f"{p99:.1f}", f"{ratio:.2f}×"])
    header = ["server", "traffic", "requests/s", "p99, ms", "beside the baseline"]
    print_table("Top 10 over HTTP, one worker", header, rows)


def _baselines(size: Size, folder: Path, seconds: int) -> Loads:
    uvicorn = [sys.executable, "-m", "uvicorn", "--no-access-log", "--log-level", "warning"]
    with durable_redis(folder / "baseline-redis") as url:
        env = os.environ | baseline.prepare(size, folder, url)
        with server(*uvicorn, "--factory", "benchmarks.baseline:create", env=env) as port:
            return {
                ("empty route", READS): measure(port, size, seconds, "/empty"),
                ("static baseline", READS): measure(port, size, seconds, "/static"),
                ("baseline", READS): measure(port, size, seconds),
                ("baseline", MIXED): measure(port, size, seconds, write_share=WRITE_SHARE),
            }


def _foldin(size: Size, store: str, folder: Path, seconds: int) -> Loads:
    foldin, name = Foldin(folder), f"foldin, {store}"
    with ExitStack() as stack:
        place = folder / store
        url = stack.enter_context(durable_redis(place)) if store == "redis" else str(place)
        env = {key: value for key, value in os.environ.items() if not key.startswith("FOLDIN_")}
        env |= {"FOLDIN_STORE": url, "FOLDIN_CACHE_DIR": str(folder / "models")}
        stack.callback(foldin.stop)

        foldin.env = env | {"FOLDIN_HOT_USERS_MB": "1"}
        foldin.run("import", str(size.file()))
        foldin.run("train")
        foldin.serve()
        if foldin.call("GET", "/v1/users/u0/recommendations")["strategy"] != "personalized":
            raise SystemExit("foldin is serving its fallback, so the figures would be void")
        cold = measure(foldin.port, size, seconds)
        foldin.stop()

        foldin.env = env
        foldin.serve()
        visit_every_user(foldin.port, size)
        return {
            (name, HOT): measure(foldin.port, size, seconds),
            (name, COLD): cold,
            (name, MIXED): measure(foldin.port, size, seconds, write_share=WRITE_SHARE),
        }
