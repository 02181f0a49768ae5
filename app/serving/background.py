"""Runs periodic jobs, each on its own thread, so that a slow one delays no other."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from foldin.app import metrics
from foldin.app.logs import logger
from foldin.core.errors import FoldinError, StoreUnavailable

_WAIT_AT_EXIT = 5.0


@contextmanager
def repeating(jobs: Mapping[Callable[[], None], float]) -> Iterator[None]:
    """Repeats each job, with its number of seconds between runs, until the block ends."""
    stop = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(job, pause, stop), name=job.__name__, daemon=True)
        for job, pause in jobs.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        until = time.monotonic() + _WAIT_AT_EXIT
        for thread in threads:
            thread.join(until - time.monotonic())


def _repeat(job: Callable[[], None], pause: float, stop: threading.Event) -> None:
    """Repeats one job. A run of failures is logged only at its start and its end."""
    is_failing = False
    while not stop.wait(pause):
        try:
            job()
        except Exception as error:
            if isinstance(error, StoreUnavailable):
                metrics.STORE_ERRORS.labels("background").inc()
            if not is_failing:
                is_bug = not isinstance(error, FoldinError)
                logger.error("%s is failing: %s", job.__qualname__, error, exc_info=is_bug)
            is_failing = True
        else:
            if is_failing:
                logger.info("%s works again", job.__qualname__)
            is_failing = False
