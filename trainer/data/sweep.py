"""A sweep solves every row of one side with the other side held fixed."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from foldin.core.data.event_types import EventTypes
from foldin.core.data.interests import interests_of
from foldin.core.numeric.arrays import Codes, Longs, frozen
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.parallel import on_all_cores
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.partitioned import joined_rows

_ENTRIES_PER_PART = 20_000
_ENTRIES_PER_ROW = 20  # a row costs about as much as this many entries


def with_one_blas_thread[Function: Callable[..., object]](function: Function) -> Function:
    """Sweeps keep the cores busy, and BLAS's own threads would make sums vary by machine."""

    @wraps(function)
    def limited(*arguments: object, **options: object) -> object:
        with threadpool_limits(1):
            return function(*arguments, **options)

    return cast(Function, limited)


def sweep[Solved](offsets: Longs, solve: Callable[[slice], Solved]) -> list[Solved]:
    """Call `solve` on runs of rows, on all cores. The runs do not depend on the machine."""
    work = offsets + _ENTRIES_PER_ROW * np.arange(len(offsets))
    marks = np.arange(0, work[-1], max(_ENTRIES_PER_PART, work[-1] // 200))
    bounds = np.unique(np.append(np.searchsorted(work, marks), len(offsets) - 1)).tolist()
    return on_all_cores(solve, [slice(start, end) for start, end in pairwise(bounds)])


def from_interests(histories: Rows, types: EventTypes, read: Callable[[Rows], Rows]) -> Rows:
    """What `read` keeps of each user's interests, which all at once would take much memory."""
    nobody = read(interests_of(histories.part(slice(0, 0)), types))
    # One large array goes back to the system when freed. Threads' many small ones do not.
    room = np.empty(len(histories.entries), nobody.entries.dtype)

    def run(users: slice) -> Rows:
        rows = read(interests_of(histories.part(users), types))
        entries = room[histories.offsets[users.start] :][: len(rows.entries)]
        entries[:] = rows.entries
        return Rows(rows.offsets, entries)

    return joined_rows([nobody, *sweep(histories.offsets, run)])


def entries_of(offsets: Longs, rows: slice) -> tuple[Longs, slice]:
    """The offsets of a run of rows, counted from its start, and where its entries lie."""
    part = offsets[rows.start : rows.stop + 1]
    return part - part[0], slice(int(part[0]), int(part[-1]))


def by_item(items: Codes, size: int) -> Rows:
    """For each item, the places of its entries, in order."""
    rows = Rows.from_lengths(np.bincount(items, minlength=size), np.empty(len(items), np.int32))
    _place(frozen(items), rows.offsets.copy(), rows.entries)
    return rows


@kernel
def _place(items: Codes, next_free: Longs, out: Codes) -> None:
    for entry, item in enumerate(items):
        out[next_free[item]] = entry
        next_free[item] += 1
