"""Somebody who keeps asking for a plain list while other work goes on, from another process."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection as Pipe

from benchmarks.speed.connection import Connection
from benchmarks.speed.rounds import seconds_of

LongestWait = Callable[[Callable[[], object]], float]
"""Does some work, and gives the bystander's longest wait meanwhile, in milliseconds."""


@contextmanager
def bystander(port: int, pause: float) -> Iterator[LongestWait]:
    """`pause` is the seconds between a reply and the next request."""
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    process = spawning.Process(target=_keep_asking, args=(port, pause, theirs))
    process.start()
    theirs.close()

    def longest_wait(work: Callable[[], object]) -> float:
        ours.send("start")
        ours.recv()
        work()
        ours.send("stop")
        return 1000 * float(ours.recv())

    try:
        yield longest_wait
    finally:
        process.terminate()
        process.join()


def _keep_asking(port: int, pause: float, pipe: Pipe) -> None:
    while pipe.recv():
        with closing(Connection(port)) as connection:

            def wait() -> float:
                return seconds_of(lambda: connection.recommend("u0"))

            wait()
            pipe.send("started")
            longest = wait()
            while not pipe.poll(pause):
                longest = max(longest, wait())
        pipe.recv()
        pipe.send(longest)
