"""Long work beside the requests. They share the interpreter with it, so it takes many rests."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

STRETCH = 0.0005
"""In seconds: about as long as one list takes."""
_REST_PER_WORK, _LONGEST_REST = 4, 0.025


def gently(steps: Iterable[Step]) -> Iterator[Step]:
    """Passes the steps on, and rests after each stretch. The busier the worker, the longer a
    stretch takes, and so the longer the rest."""
    started = time.monotonic()
    for step in steps:
        yield step
        if (worked := time.monotonic() - started) > STRETCH:
            time.sleep(min(_REST_PER_WORK * worked, _LONGEST_REST))
            started = time.monotonic()
