"""From a CSV file to a model: foldin's commands beside Surprise, each as whole processes.

Both have their default settings, and run once, since Surprise takes minutes. Surprise loads the
file and fits its SVD on one core. foldin stores the ratings durably in SQLite, then fits and
publishes its whole model on every core. Its kernels are compiled beforehand, on a small data set.
The store that it makes becomes the kept one.
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import Size
from benchmarks.score import INSTALLED_COMMAND
from benchmarks.speed import stores
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report

_SURPRISE = """
import sys
from surprise import SVD, Dataset, Reader
reader = Reader(line_format="user item rating", sep=",", rating_scale=(0.5, 5), skip_lines=1)
SVD().fit(Dataset.load_from_file(sys.argv[1], reader).build_full_trainset())
"""

# A process's peak starts from its parent's, so a small process in between does the measuring.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float


def cost_of(*command: object, env: dict[str, str] | None = None) -> Cost:
    figures = subprocess.check_output([sys.executable, "-c", _METER, *map(str, command)], env=env)
    return Cost(*map(float, figures.split()))


def measure(plan: Plan, report: Report) -> None:
    size = plan.medium
    _foldin(plan.below_large[0], FOLDIN_SOLVER="numba")
    imported, trained = _foldin(size, keep=True)
    peer = cost_of(sys.executable, "-c", _SURPRISE, size.file())

    ratings, seconds = len(size.load().values), imported.seconds + trained.seconds
    costs = {"foldin import": imported, "foldin train": trained, "Surprise, load and fit": peer}
    rows = [
        [name, f"{wall:.1f}", f"{cpu:.1f}", f"{peak / ratings:,.0f}"]
        for name, (wall, cpu, peak) in costs.items()
    ]
    header = ["job", "seconds", "CPU seconds", "peak memory, bytes a rating"]
    report.table(f"From a file of {ratings:,} ratings to a model", header, rows)
    beside = f"{seconds:.0f} s", f"{peer.seconds:.0f} s, Surprise", peer.seconds / seconds
    report.ahead("import plus train", *beside, goal=2)
    peak = max(imported.peak_bytes, trained.peak_bytes) / ratings
    report.under("their peak memory, a rating", peak, 150, "bytes", peer.peak_bytes / ratings)


def _foldin(size: Size, keep: bool = False, **settings: str) -> tuple[Cost, Cost]:
    with stores.empty("sqlite") as place:
        imported = cost_of(INSTALLED_COMMAND, "import", size.file(), env=place.env | settings)
        trained = cost_of(INSTALLED_COMMAND, "train", env=place.env | settings)
        if keep:
            stores.forget(size)
            Path(place.store).replace(stores.kept_path(size))
    return imported, trained
