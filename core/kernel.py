"""Compiling inner loops, and running them on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, cast

import numba

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# Reordering sums is what lets loops use SIMD. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_compile = partial(numba.njit, cache=True, fastmath=_FAST_MATH, error_model="numpy")


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, _compile(function, nogil=True))


def brief_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Keeps the interpreter. For microseconds of work on a thread beside a busy event loop, where
    handing it over and waiting to get it back would cost more than the work."""
    return cast(Function, _compile(function))


def on_all_cores[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Plain threads: Numba's own would bring a second OpenMP runtime, which clashes with Faiss."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, jobs))
