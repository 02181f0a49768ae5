"""Rivals take short turns, so that a machine whose speed drifts treats them alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median


def alternating[Result](
    rivals: Mapping[str, Callable[[], Result]], rounds: int
) -> dict[str, list[Result]]:
    """Each rival's results, by round. Every other round runs backwards."""
    results: dict[str, list[Result]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name in list(rivals)[:: -1 if number % 2 else 1]:
            results[name].append(rivals[name]())
    return results


def median_ratio(above: Sequence[float], below: Sequence[float]) -> float:
    """Of figures from the same round."""
    return median(one / other for one, other in zip(above, below, strict=True))


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
