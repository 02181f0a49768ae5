"""Waiting for the store without blocking the event loop, and never for longer than a deadline."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from queue import SimpleQueue

from foldin.core.errors import StoreUnavailable

DEADLINE = 10.0
"""In seconds, for everything but a list, which has a shorter one."""

_JOBS_PER_ROUND = 256
_TOO_LATE = "the store did not answer in time"


async def on_a_thread[Result](work: Callable[[], Result], deadline: float = DEADLINE) -> Result:
    try:
        return await asyncio.wait_for(asyncio.to_thread(work), deadline)
    except TimeoutError:
        raise StoreUnavailable(_TOO_LATE) from None


class Batcher[Job, Result]:
    """Does jobs in rounds, on one thread. Those that arrive during a round share the next one.

    `work` gives each job its result or its error. While a round is overdue, new jobs fail at once.
    """

    def __init__(
        self,
        work: Callable[[list[Job]], Sequence[Result | Exception]],
        deadline: float = DEADLINE,
    ) -> None:
        self._work = work
        self._deadline = deadline
        self._queue: SimpleQueue[tuple[Job, asyncio.Future[Result]]] = SimpleQueue()
        self._unsettled: set[asyncio.Future[Result]] = set()
        self._due = math.inf
        """When the round under way should have ended."""
        self._is_watched = False
        self._lock = threading.Lock()
        """No round starts while the jobs of an overdue one are being failed."""
        threading.Thread(target=self._run_rounds, daemon=True).start()

    def submit(self, job: Job) -> asyncio.Future[Result]:
        if time.monotonic() > self._due:
            raise StoreUnavailable(_TOO_LATE)
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[Result] = loop.create_future()
        self._unsettled.add(outcome)
        loop.call_soon(self._queue.put, (job, outcome))  # with the others of this turn
        if not self._is_watched:
            self._watch()
        return outcome

    def _run_rounds(self) -> None:
        while True:
            self._run_round()

    def _run_round(self) -> None:
        taken = [self._queue.get()]
        while len(taken) < _JOBS_PER_ROUND and not self._queue.empty():
            taken.append(self._queue.get())
        with self._lock:
            wanted = {outcome: job for job, outcome in taken if not outcome.done()}
            if not (outcomes := list(wanted)):
                return
            self._due = time.monotonic() + self._deadline
        results = _attempt(self._work, list(wanted.values()))
        self._due = math.inf
        with suppress(RuntimeError):  # the worker has stopped
            outcomes[0].get_loop().call_soon_threadsafe(self._conclude, outcomes, results)

    def _conclude(
        self, outcomes: list[asyncio.Future[Result]], results: Iterable[Result | Exception]
    ) -> None:
        self._unsettled.difference_update(outcomes)
        _settle(outcomes, results)

    def _watch(self) -> None:
        """One timer for all rounds: it comes back for as long as anybody waits."""
        with self._lock:
            if (left := min(self._due - time.monotonic(), self._deadline)) < 0:
                _settle(self._unsettled, repeat(StoreUnavailable(_TOO_LATE)))
        self._unsettled = {outcome for outcome in self._unsettled if not outcome.done()}
        self._is_watched = bool(self._unsettled)
        if self._is_watched:
            asyncio.get_running_loop().call_later(left, self._watch)


class Turns[Job, Result]:
    """Does the jobs of one turn of the event loop together, on the loop itself: for quick work."""

    def __init__(self, work: Callable[[list[Job]], Sequence[Result]]) -> None:
        self._work = work
        self._waiting: dict[asyncio.Future[Result], Job] = {}

    def submit(self, job: Job) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        outcome: asyncio.Future[Result] = loop.create_future()
        self._waiting[outcome] = job
        return outcome

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, {}
        _settle(waiting, _attempt(self._work, list(waiting.values())))


def _attempt[Job, Result](
    work: Callable[[list[Job]], Sequence[Result | Exception]], jobs: list[Job]
) -> Sequence[Result | Exception]:
    try:
        return [result for _, result in zip(jobs, work(jobs), strict=True)]
    except Exception as error:
        return [error] * len(jobs)


def _settle[Result](
    outcomes: Iterable[asyncio.Future[Result]], results: Iterable[Result | Exception]
) -> None:
    for outcome, result in zip(outcomes, results, strict=False):
        if outcome.done():
            continue
        if isinstance(result, Exception):
            outcome.set_exception(result)
        else:
            outcome.set_result(result)
