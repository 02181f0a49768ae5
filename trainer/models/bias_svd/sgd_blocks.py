"""Ratings cut into a grid of blocks, so that cores can work at once and never meet.

Users are cut into G ranges and items into G ranges. The blocks on one diagonal of that G×G grid
share no user and no item (Gemulla et al., 2011). G depends on the data alone, never on the cores.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.parallel import on_all_cores

RATING = np.dtype([("user", np.int32), ("item", np.int32), ("value", np.float32)])
Ratings = NDArray[np.void]

BLOCK_RATINGS = 32_768  # enough to be worth a thread, few enough for their rows to stay in cache
MAX_RANGES = 64
CHUNKS = 16  # the input is counted and dealt in this many pieces at once


@dataclass(frozen=True)
class Grid:
    diagonals: list[list[Ratings]]
    user_counts: Longs
    item_counts: Longs


def cut_into_blocks(
    users: Codes,
    items: Codes,
    values: Floats,
    shape: tuple[int, int],
) -> Grid:
    """A counting sort of the ratings by block."""
    size = min(max(math.isqrt(len(values) // BLOCK_RATINGS), 1), MAX_RANGES)
    user_counts, item_counts = on_all_cores(
        lambda side: count_ids(*side), zip((users, items), shape, strict=True)
    )
    # A rating's block is the sum of a number for its user and one for its item.
    row, column = _even_ranges(user_counts, size) * size, _even_ranges(item_counts, size)
    u, i = np.array_split(users, CHUNKS), np.array_split(items, CHUNKS)
    v = np.array_split(values, CHUNKS)

    sizes = np.array(
        on_all_cores(lambda n: _count(u[n], i[n], row, column, size**2), range(CHUNKS))
    )
    starts = np.cumsum(sizes.T).reshape(size**2, CHUNKS).T - sizes
    bounds = [*starts[0], len(values)]
    ratings = np.empty(len(values), RATING)
    on_all_cores(
        lambda n: _scatter(u[n], i[n], v[n], row, column, starts[n].copy(), ratings), range(CHUNKS)
    )

    blocks = [ratings[start:end] for start, end in pairwise(bounds)]
    diagonals = [
        [blocks[n * size + (n + shift) % size] for n in range(size)] for shift in range(size)
    ]
    return Grid(diagonals, user_counts, item_counts)


def _even_ranges(counts: Longs, ranges: int) -> NDArray[np.int16]:
    """For each id, which of `ranges` runs of ids with about equally many ratings it is in."""
    before = np.cumsum(counts) - counts
    return np.asarray(before * ranges // (counts.sum() + 1), np.int16)


@kernel
def count_ids(ids: Codes, length: int) -> Longs:
    """`np.bincount`, without its copy of the ids."""
    counts = np.zeros(length, np.int64)
    for each in ids:
        counts[each] += 1
    return counts


@kernel
def _count(
    users: Codes,
    items: Codes,
    row: NDArray[np.int16],
    column: NDArray[np.int16],
    blocks: int,
) -> Longs:
    sizes = np.zeros(blocks, np.int64)
    for n in range(len(users)):
        sizes[row[users[n]] + column[items[n]]] += 1
    return sizes


@kernel
def _scatter(
    users: Codes,
    items: Codes,
    values: Floats,
    row: NDArray[np.int16],
    column: NDArray[np.int16],
    places: Longs,
    ratings: Ratings,
) -> None:
    for n in range(len(users)):
        block = row[users[n]] + column[items[n]]
        rating = ratings[places[block]]
        rating["user"], rating["item"], rating["value"] = users[n], items[n], values[n]
        places[block] += 1


@kernel
def shuffle(ratings: Ratings, seed: int) -> None:
    """Fisher-Yates in place, on Knuth's 64-bit linear congruential generator."""
    state = np.uint64(seed)
    for n in range(len(ratings) - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        a = ratings[n]
        b = ratings[(state >> np.uint64(32)) * np.uint64(n + 1) >> np.uint64(32)]
        a["user"], b["user"] = b["user"], a["user"]
        a["item"], b["item"] = b["item"], a["item"]
        a["value"], b["value"] = b["value"], a["value"]
