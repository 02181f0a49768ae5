"""Sweeps: working through all the rows of a partition in runs, on every core."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from foldin.core.data.event_types import EventTypes
from foldin.core.data.interests import interests_of
from foldin.core.numeric.arrays import Longs
from foldin.core.numeric.parallel import on_all_cores
from foldin.core.numeric.rows import Rows, joined_rows

_ENTRIES_PER_RUN = 20_000
_ENTRIES_PER_ROW = 20  # a row costs about as much as this many entries


def with_one_blas_thread[Function: Callable[..., object]](function: Function) -> Function:
    """Decorate a function to run with one BLAS thread.

    Sweeps keep the cores busy, and BLAS's own threads would make sums vary by machine.
    """

    @wraps(function)
    def limited(*arguments: object, **options: object) -> object:
        with threadpool_limits(1):
            return function(*arguments, **options)

    return cast(Function, limited)


def sweep[Solved](offsets: Longs, solve: Callable[[slice], Solved]) -> list[Solved]:
    """Call `solve` on runs of rows, on all cores. The runs do not depend on the machine."""
    work = offsets + _ENTRIES_PER_ROW * np.arange(len(offsets))
    marks = np.arange(0, work[-1], max(_ENTRIES_PER_RUN, work[-1] // 200))
    bounds = np.unique(np.append(np.searchsorted(work, marks), len(offsets) - 1)).tolist()
    return on_all_cores(solve, [slice(start, end) for start, end in pairwise(bounds)])


def from_interests(histories: Rows, types: EventTypes, read: Callable[[Rows], Rows]) -> Rows:
    """Apply `read` to the users' interests run by run, so that they are never all in memory."""
    empty = read(interests_of(histories.part(slice(0, 0)), types))
    # One large array goes back to the system when freed. Threads' many small ones do not.
    buffer = np.empty(len(histories.entries), empty.entries.dtype)

    def run(users: slice) -> Rows:
        rows = read(interests_of(histories.part(users), types))
        entries = buffer[histories.offsets[users.start] :][: len(rows.entries)]
        entries[:] = rows.entries
        return Rows(rows.offsets, entries)

    return joined_rows([empty, *sweep(histories.offsets, run)])


def entries_of(offsets: Longs, rows: slice) -> tuple[Longs, slice]:
    """The offsets of a run of rows, counted from its start, and where its entries lie."""
    part = offsets[rows.start : rows.stop + 1]
    return part - part[0], slice(int(part[0]), int(part[-1]))
