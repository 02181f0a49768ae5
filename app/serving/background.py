"""Jobs that repeat, each on a thread of its own, so that a slow one holds up no other."""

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
    """Run each job again and again, with that many seconds in between."""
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
    """An outage is logged at its start and its end, not at every attempt."""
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
