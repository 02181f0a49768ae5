"""Limits background work, which shares the interpreter lock with the requests."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

TIME_SLICE = 0.0005
"""The seconds of work between two pauses: about as long as one list takes."""
_PAUSE_PER_WORK = 4
_MAX_PAUSE_SECONDS = 0.025


def throttled[T](steps: Iterable[T]) -> Iterator[T]:
    """Yields the steps, and pauses after each `TIME_SLICE` of work."""
    started = time.monotonic()
    for step in steps:
        yield step
        if (worked := time.monotonic() - started) > TIME_SLICE:
            _pause(_PAUSE_PER_WORK * worked)
            started = time.monotonic()


def _pause(seconds: float) -> None:
    """Sleeps until the process has been idle for this long, so longer under load."""
    idle_until, deadline = _idle_clock() + seconds, time.monotonic() + _MAX_PAUSE_SECONDS
    while (left := min(idle_until - _idle_clock(), deadline - time.monotonic())) > 0:
        time.sleep(max(left, TIME_SLICE))


def _idle_clock() -> float:
    return time.monotonic() - time.process_time()


class Cooldown:
    """Spaces out a job: after a run, it is not ready for `factor` times what that run cost.

    The cost is read from `cost_clock`. A run that costs at most `free_seconds` starts no wait.
    """

    def __init__(
        self,
        factor: float,
        *,
        free_seconds: float = 0.0,
        cost_clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._factor = factor
        self._free_seconds = free_seconds
        self._cost_clock = cost_clock
        self._ready_at = 0.0

    @property
    def is_ready(self) -> bool:
        return time.monotonic() >= self._ready_at

    @contextmanager
    def running(self) -> Iterator[None]:
        """Measures one run. One that raises starts no wait, so that it can be retried."""
        started = self._cost_clock()
        yield
        if (cost := self._cost_clock() - started) > self._free_seconds:
            self._ready_at = time.monotonic() + self._factor * cost
