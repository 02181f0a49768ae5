"""Runs blocking store calls from the event loop, singly or in batches, with a deadline."""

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
"""The default deadline in seconds. Reads for a list have a shorter one."""

_MAX_BATCH_JOBS = 256
_TIMEOUT_MESSAGE = "the store did not answer in time"


async def on_a_thread[Result](work: Callable[[], Result], deadline: float = DEADLINE) -> Result:
    """Runs `work` on a thread. Raises `StoreUnavailable` if it misses the deadline."""
    try:
        return await asyncio.wait_for(asyncio.to_thread(work), deadline)
    except TimeoutError:
        raise StoreUnavailable(_TIMEOUT_MESSAGE) from None


class ThreadBatcher[Job, Result]:
    """Runs jobs in batches on one thread. Those that arrive during a batch form the next one.

    `work` returns a result or an error for each job. While a batch is overdue, new jobs fail at
    once.
    """

    def __init__(
        self,
        work: Callable[[list[Job]], Sequence[Result | Exception]],
        deadline: float = DEADLINE,
    ) -> None:
        self._work = work
        self._deadline = deadline
        self._queue: SimpleQueue[tuple[Job, asyncio.Future[Result]]] = SimpleQueue()
        self._pending: set[asyncio.Future[Result]] = set()
        self._due = math.inf
        """The deadline of the running batch."""
        self._is_watched = False
        self._lock = threading.Lock()
        """Keeps a batch from starting while the jobs of an overdue one are being failed."""
        threading.Thread(target=self._run_batches, daemon=True).start()

    def submit(self, job: Job) -> asyncio.Future[Result]:
        if time.monotonic() > self._due:
            raise StoreUnavailable(_TIMEOUT_MESSAGE)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._pending.add(future)
        loop.call_soon(self._queue.put, (job, future))  # batched with this loop iteration's jobs
        if not self._is_watched:
            self._watch()
        return future

    def _run_batches(self) -> None:
        while True:
            self._run_batch()

    def _run_batch(self) -> None:
        taken = [self._queue.get()]
        while len(taken) < _MAX_BATCH_JOBS and not self._queue.empty():
            taken.append(self._queue.get())
        with self._lock:
            wanted = {future: job for job, future in taken if not future.done()}
            if not (futures := list(wanted)):
                return
            self._due = time.monotonic() + self._deadline
        results = _attempt(self._work, list(wanted.values()))
        self._due = math.inf
        with suppress(RuntimeError):  # the worker has stopped
            futures[0].get_loop().call_soon_threadsafe(self._finish, futures, results)

    def _finish(
        self, futures: list[asyncio.Future[Result]], results: Iterable[Result | Exception]
    ) -> None:
        self._pending.difference_update(futures)
        _resolve(futures, results)

    def _watch(self) -> None:
        """Fails all pending jobs if the batch is overdue, and re-arms itself while any are left."""
        with self._lock:
            if (left := min(self._due - time.monotonic(), self._deadline)) < 0:
                _resolve(self._pending, repeat(StoreUnavailable(_TIMEOUT_MESSAGE)))
        self._pending = {future for future in self._pending if not future.done()}
        self._is_watched = bool(self._pending)
        if self._is_watched:
            asyncio.get_running_loop().call_later(left, self._watch)


class LoopBatcher[Job, Result]:
    """Runs the jobs of one event loop iteration as a batch, on the loop. Only for quick work."""

    def __init__(self, work: Callable[[list[Job]], Sequence[Result]]) -> None:
        self._work = work
        self._waiting: dict[asyncio.Future[Result], Job] = {}

    def submit(self, job: Job) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting[future] = job
        return future

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, {}
        _resolve(waiting, _attempt(self._work, list(waiting.values())))


def _attempt[Job, Result](
    work: Callable[[list[Job]], Sequence[Result | Exception]], jobs: list[Job]
) -> Sequence[Result | Exception]:
    """Runs a batch. If `work` raises, that error is every job's result."""
    try:
        return [result for _, result in zip(jobs, work(jobs), strict=True)]
    except Exception as error:
        return [error] * len(jobs)


def _resolve[Result](
    futures: Iterable[asyncio.Future[Result]], results: Iterable[Result | Exception]
) -> None:
    for future, result in zip(futures, results, strict=False):
        if future.done():
            continue
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)
