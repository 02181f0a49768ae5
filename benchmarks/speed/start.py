"""How long foldin takes to start, with warm kernel caches. Each figure is a median.

`foldin serve` has the medium data in SQLite, and is ready when it has answered its first list.
"""

import subprocess
import time
from statistics import median

from benchmarks.score import INSTALLED_COMMAND
from benchmarks.speed import servers, stores
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.rounds import seconds_of


def measure(plan: Plan, report: Report) -> None:
    def show_help() -> None:
        subprocess.run([INSTALLED_COMMAND, "--help"], stdout=subprocess.DEVNULL, check=True)

    def until_ready() -> float:
        start = time.perf_counter()
        with servers.foldin(place):
            return time.perf_counter() - start

    with stores.trained(plan.medium) as place:
        until_ready()  # warms the caches
        ready = median(until_ready() for _ in range(plan.fits))
    report.under("foldin --help", median(seconds_of(show_help) for _ in range(5)), 0.3, "s")
    report.under("foldin serve, until ready", ready, 3, "s")
