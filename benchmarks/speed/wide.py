"""Every call of `calls.py`, on a small catalogue and a larger one, and on both stores.

There is no peer: this looks for a call that grows faster than its job, or that stalls others.

- The stall is the longest wait, during the call, of a bystander who asks for one plain list after
  another. It is measured first, so the worst includes the first use of each call.
- The time is the Python client's, and the CPU time the worker's, both with no bystander.
- Numba reports each kernel that it compiles or loads. None may come after the service is ready.
"""

import time
from collections import defaultdict
from statistics import median

from benchmarks.datasets import Size
from benchmarks.speed import servers, stores
from benchmarks.speed.bystander import bystander
from benchmarks.speed.calls import LONG, Draws, every_call
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report, figure
from benchmarks.speed.rounds import seconds_of
from benchmarks.speed.servers import Server

_FIGURES = ["time", "CPU", "stall", "worst stall"]
_REPORT_KERNELS = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}


def measure(plan: Plan, report: Report) -> None:
    late_kernels = list[str]()
    for kind in plan.stores:
        by_size = []
        for size in plan.described:
            with (
                stores.trained(size, kind, described=True) as place,
                (place.folder / "kernels").open("w") as log,
                (place.folder / "kernels").open() as kernels,
                servers.foldin(place, env=_REPORT_KERNELS, stdout=log) as server,
            ):
                if not kernels.read():
                    raise RuntimeError("Numba reports no kernel at all, so none could be counted")
                by_size.append(_figures(server, size, plan.fits))
                late_kernels += [line for line in kernels if line.startswith("[cache] data")]
        small, larger = by_size
        rows = [[name, *map(arrow, small[name], larger[name], strict=True)] for name in small]
        sizes = " → ".join(f"{size.items:,}" for size in plan.described)
        report.table(f"Every call on {kind}, in ms, with {sizes} items", ["call", *_FIGURES], rows)
    if late_kernels:
        report.table(
            "Kernels that came late", ["as Numba says"], [[x.strip()] for x in late_kernels]
        )
    what = "kernels that a request had to wait for"
    report.holds(what, str(len(late_kernels)), "none", not late_kernels)


def arrow(small: float, larger: float) -> str:
    return f"{figure(small)} → {figure(larger)}"


def _figures(server: Server, size: Size, rounds: int) -> dict[str, list[float]]:
    stalls, times, cpu_times = (defaultdict[str, list[float]](list) for _ in range(3))
    with server.client() as client, bystander(server.port, pause=0.001) as longest_wait:
        for stars in range(1, 6):
            client.add_ratings(Draws(size, seed=stars).pairs(LONG, rating=stars))
        for seed in range(rounds):
            for name, call in every_call(client, size, seed).items():
                stalls[name].append(longest_wait(call))
        for seed in range(rounds, 2 * rounds):
            for name, call in every_call(client, size, seed).items():
                before = _cpu_seconds(server.pid)
                times[name].append(1000 * seconds_of(call))
                cpu_times[name].append(1000 * (_cpu_seconds(server.pid) - before))
    return {
        name: [median(times[name]), median(cpu_times[name]), median(each), max(each)]
        for name, each in stalls.items()
    }


def _cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid(3) names
