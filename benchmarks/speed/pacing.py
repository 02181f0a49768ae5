"""What each pause in background work saves the lists that are served meanwhile.

Each job runs once as it is and once with its pauses removed (`unpaced.py`), on a fresh copy of the
store, while the open-loop client of `paced.py` asks for lists. The import is of the larger
described catalogue, and the other jobs are on the large data.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks import synth
from benchmarks.score import INSTALLED_COMMAND
from benchmarks.speed import large, paced, servers, stores, wrk
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report, figure
from benchmarks.speed.servers import Server

_PACED, _UNPACED = [INSTALLED_COMMAND], [sys.executable, "-m", "benchmarks.speed.unpaced"]
_LISTS_PER_SECOND = 300
_CALLS_PER_SECOND = 4

type Job = tuple[str, Callable[[], object], Server, int]
"""A name, the work, the server that it disturbs, and how many users that has."""


def measure(plan: Plan, report: Report) -> None:
    stores.need("wrk")
    with_pauses, without = _figures(plan, _PACED), _figures(plan, _UNPACED)
    rows = [
        [name, *(f"{figure(a)} / {figure(b)}" for a, b in zip(ours, without[name], strict=True))]
        for name, ours in with_pauses.items()
    ]
    report.table(
        f"With / without pauses, at {_LISTS_PER_SECOND} lists a second",
        ["job", "its seconds", "a list's median wait, ms", "p99", "failed lists"],
        rows,
    )


def _figures(plan: Plan, command: Sequence[str]) -> dict[str, list[float]]:
    figures = {}
    for name, work, server, users in _jobs(plan, command):
        start = time.perf_counter()
        waits = paced.during(work, server, _LISTS_PER_SECOND, users)
        seconds = time.perf_counter() - start
        figures[name] = [seconds, waits.ms(50), waits.ms(99), len(waits.failures)]
    return figures


def _jobs(plan: Plan, command: Sequence[str]) -> Iterator[Job]:
    size, seconds = plan.large, plan.rounds * plan.seconds
    with stores.trained(size) as place:
        copy = large.publish_a_copy(place)
        with servers.foldin(place, command=command) as server, server.client() as client:
            wrk.measure(server.port, wrk.Traffic("/v1", size.users, size.items), seconds, seed=0)
            some = [f"u{user + 1}" for user in range(seconds * _CALLS_PER_SECOND)]
            jobs: dict[str, Callable[[], object]] = {
                "finding similar users": partial(_for_users, client.similar_users, some),
                "deleting users": partial(_for_users, client.delete_user, some),
                "a model swap": partial(large.swap_to, place, server, copy),
            }
            for name, work in jobs.items():
                yield name, work, server, size.users

    size = plan.described[-1]
    with stores.trained(size, described=True) as place, servers.foldin(place) as server:
        items = place.folder / "items.jsonl"
        synth.write_items(items, size.items, seed=1)
        importing = [*command, "import", "--items", str(items)]
        work = partial(subprocess.run, importing, env=place.env, stdout=sys.stderr, check=True)
        yield "importing changed items", work, server, size.users


def _for_users(call: Callable[[str], object], user_ids: Sequence[str]) -> None:
    for user_id in user_ids:
        call(user_id)
        time.sleep(1 / _CALLS_PER_SECOND)
