"""From a CSV file to a model: foldin's commands beside Surprise, each as whole processes.

Both have their default settings. Surprise loads the file and fits its SVD on one core. foldin
stores the ratings durably in SQLite, then fits and publishes its whole model on every core. Its
kernels are compiled beforehand, on the small data set.
"""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import SIZES, Size, scratch_folder
from benchmarks.processes import default_settings
from benchmarks.score import Foldin
from benchmarks.table import print_table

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
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float


def compare(size: Size, with_surprise: bool) -> None:
    with scratch_folder() as folder:
        _foldin(SIZES["small"], folder / "warm-up", FOLDIN_SOLVER="numba")
        costs, start_seconds = _foldin(size, folder / "store")
    ours = costs["foldin, both"] = Cost(
        sum(cost.seconds for cost in costs.values()),
        max(cost.peak_bytes for cost in costs.values()),
    )
    if with_surprise:
        costs["Surprise, load and fit"] = _cost([sys.executable, "-c", _SURPRISE, str(size.file())])

    ratings = len(size.load().values)
    rows = [
        [name, f"{seconds:.1f}", f"{seconds / ours.seconds:.2f}×", f"{peak / ratings:,.0f}"]
        for name, (seconds, peak) in costs.items()
    ]
    header = ["job", "seconds", "beside foldin's time", "peak memory, bytes a rating"]
    print_table(f"From a file of {ratings:,} ratings to a model", header, rows)
    rows = [[name, f"{seconds:.2f}"] for name, seconds in start_seconds.items()]
    print_table("Starting", ["command", "seconds"], rows)


def _foldin(size: Size, store: Path, **settings: str) -> tuple[dict[str, Cost], dict[str, float]]:
    foldin = Foldin(store.parent)
    foldin.env = default_settings(str(store), store.parent) | settings
    costs = {
        "foldin import": _cost([*foldin.command, "import", str(size.file())], foldin.env),
        "foldin train": _cost([*foldin.command, "train"], foldin.env),
    }
    start = time.perf_counter()
    subprocess.run([*foldin.command, "--help"], stdout=subprocess.DEVNULL, check=True)
    helped = time.perf_counter()
    try:
        foldin.serve()
        ready = time.perf_counter()
    finally:
        foldin.stop()
    return costs, {"foldin --help": helped - start, "foldin serve, until ready": ready - helped}


def _cost(command: list[str], env: dict[str, str] | None = None) -> Cost:
    figures = subprocess.check_output([sys.executable, "-c", _METER, *command], env=env)
    return Cost(*map(float, figures.split()))
