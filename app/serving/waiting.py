"""Waiting for the store without blocking the event loop, and never for longer than a deadline."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from core.errors import StoreUnavailable

Job = TypeVar("Job")
Result = TypeVar("Result")

DEADLINE = 10.0
"""In seconds, for everything but a list, which has a shorter one."""

_JOBS_PER_ROUND = 256
_TOO_LATE = "the store did not answer in time"


async def on_a_thread(work: Callable[[], Result], deadline: float = DEADLINE) -> Result:
    try:
        return await asyncio.wait_for(asyncio.to_thread(work), deadline)
    except TimeoutError:
        raise StoreUnavailable(_TOO_LATE) from None


class Batcher(Generic[Job, Result]):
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
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Job, asyncio.Future[Result]]] = deque()
        self._rounds: asyncio.Task[None] | None = None
        self._overdue = False

    def submit(self, job: Job) -> asyncio.Future[Result]:
        if self._overdue:
            raise StoreUnavailable(_TOO_LATE)
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, outcome))
        self._rounds = self._rounds or asyncio.create_task(self._run_rounds())
        return outcome

    async def _run_rounds(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            size = min(len(self._waiting), _JOBS_PER_ROUND)
            jobs, outcomes = zip(*(self._waiting.popleft() for _ in range(size)), strict=True)
            round_ = self._thread.submit(self._work, list(jobs))
            alarm = loop.call_later(self._deadline, self._give_up, round_, outcomes)
            try:
                results = await asyncio.wrap_future(round_)
            except Exception as error:
                results = [error] * size
            alarm.cancel()
            self._overdue = False
            for outcome, result in zip(outcomes, results, strict=True):
                _settle(outcome, result)
        self._rounds = None

    def _give_up(self, round_: Future[Any], running: Sequence[asyncio.Future[Result]]) -> None:
        if round_.done():
            return  # it was the event loop that was late, and not the store
        self._overdue = True
        for outcome in [*running, *(outcome for _, outcome in self._waiting)]:
            _settle(outcome, StoreUnavailable(_TOO_LATE))
        self._waiting.clear()


class Turns(Generic[Job, Result]):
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
        try:
            results: Sequence[Result | Exception] = self._work(list(waiting.values()))
        except Exception as error:
            results = [error] * len(waiting)
        for outcome, result in zip(waiting, results, strict=True):
            _settle(outcome, result)


def _settle(outcome: asyncio.Future[Result], result: Result | Exception) -> None:
    if outcome.done():
        return
    if isinstance(result, Exception):
        outcome.set_exception(result)
    else:
        outcome.set_result(result)
