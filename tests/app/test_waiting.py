"""Jobs for the store run in batches, and nobody waits for one past its deadline."""

import asyncio
import threading

import pytest

from foldin.app.serving.waiting import ThreadBatcher
from foldin.core.errors import StoreUnavailable


def test_each_job_gets_its_own_result_or_error():
    def halve(numbers):
        return [ValueError(number) if number % 2 else number // 2 for number in numbers]

    async def ask():
        batcher = ThreadBatcher(halve)
        return await asyncio.gather(*map(batcher.submit, range(1000)), return_exceptions=True)

    results = asyncio.run(ask())
    assert results[::2] == list(range(500))
    assert [error.args[0] for error in results[1::2]] == list(range(1, 1000, 2))


def test_a_batch_that_hangs_fails_those_who_wait_and_their_jobs_never_run():
    started, released, done = threading.Event(), threading.Event(), []

    def work(jobs):
        started.set()
        released.wait(60)
        done.extend(jobs)
        return jobs

    async def ask():
        batcher = ThreadBatcher(work, deadline=0.5)
        hanging = batcher.submit("hanging")
        await asyncio.to_thread(started.wait, 60)
        for future in (batcher.submit("queued"), hanging):
            with pytest.raises(StoreUnavailable):
                await future
        with pytest.raises(StoreUnavailable):
            batcher.submit("refused")
        released.set()
        while True:
            try:
                return await batcher.submit("later")
            except StoreUnavailable:
                await asyncio.sleep(0.01)

    assert asyncio.run(ask()) == "later"
    assert done == ["hanging", "later"]
