"""Running kernels on all the cores that this process may use."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

lazy import joblib

max_threads: int | None = None
"""Set where the process has only some of its machine's cores, as in a Spark task."""


@cache
def core_count() -> int:
    """The cores within this process's CPU affinity and its container's CPU quota."""
    return int(joblib.cpu_count())


def on_all_cores[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map `work` over the jobs on plain threads. The results keep the jobs' order.

    Numba's own threads would bring a second OpenMP runtime, which clashes with Faiss's.
    """
    with ThreadPoolExecutor(max_threads or core_count()) as pool:
        return list(pool.map(work, jobs))
