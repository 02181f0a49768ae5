"""Long work beside the requests. They share the interpreter with it, so it takes many rests."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

STRETCH = 0.0005
"""In seconds: about as long as one list takes."""
_REST_PER_WORK, _LONGEST_REST = 4, 0.025


def gently(steps: Iterable[Step]) -> Iterator[Step]:
    """Passes the steps on, and rests after each stretch.

    A rest grows with the wait for the interpreter too, so a busy worker gives this work less.
    """
    due = started = time.monotonic()
    for step in steps:
        yield step
        if (moment := time.monotonic()) - started > STRETCH:
            rest = min(_REST_PER_WORK * (moment - due), _LONGEST_REST)
            time.sleep(rest)
            due, started = moment + rest, time.monotonic()
