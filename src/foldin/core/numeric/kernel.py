"""Decorators that compile inner loops with Numba."""

from collections.abc import Callable
from typing import Any, cast

import numba

from foldin.core.numeric.kernel_cache import enable_cache

# Reordering sums is what lets loops use SIMD. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call. It releases the GIL while it runs."""
    return _compiled(function, nogil=True)


def kernel_with_gil[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that holds the GIL, for microseconds of work on a thread beside the event loop.

    Getting the GIL back from a busy loop would take longer than the work.
    """
    return _compiled(function, nogil=False)


def _compiled[Function: Callable[..., Any]](function: Function, *, nogil: bool) -> Function:
    dispatcher = numba.njit(function, nogil=nogil, fastmath=_FAST_MATH, error_model="numpy")
    enable_cache(dispatcher, function)
    return cast(Function, dispatcher)
