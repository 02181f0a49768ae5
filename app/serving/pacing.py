"""Long work beside the requests. They share the interpreter with it, so it takes many rests."""

import time
from collections.abc import Iterable, Iterator

STRETCH = 0.0005
"""In seconds: about as long as one list takes."""
_REST_PER_WORK, _LONGEST_REST = 4, 0.025


def throttled[Step](steps: Iterable[Step]) -> Iterator[Step]:
    """Passes the steps on, and rests after each stretch."""
    started = time.monotonic()
    for step in steps:
        yield step
        if (worked := time.monotonic() - started) > STRETCH:
            _rest(_REST_PER_WORK * worked)
            started = time.monotonic()


def _rest(seconds: float) -> None:
    """Only the worker's idle time counts, so the busier it is, the longer this takes."""
    enough, latest = _idle_clock() + seconds, time.monotonic() + _LONGEST_REST
    while (left := min(enough - _idle_clock(), latest - time.monotonic())) > 0:
        time.sleep(max(left, STRETCH))


def _idle_clock() -> float:
    return time.monotonic() - time.process_time()
