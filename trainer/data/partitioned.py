"""Partitioned data, with the few operations that an engine must provide.

The fit is written once against these. One machine has a single partition, within which sweeps use
every core. Spark has many.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from foldin.core.numeric.arrays import Array, Longs, joined
from foldin.core.numeric.rows import Rows

Selection = Array | slice
ALL = slice(None)
"""Selects everything, with no copy."""


class Partitioned[Partition](ABC):
    """One value for each partition.

    Functions must not change their arguments: an engine may run them late, or twice.
    """

    count: int
    sample_size: float
    """How many records each partition may send to the driver, for the steps that run there."""

    @abstractmethod
    def map[New](self, work: Callable[..., New], *others: Partitioned[Any]) -> Partitioned[New]:
        """Apply `work` to each partition, with the matching partition of each of the others."""

    @abstractmethod
    def shuffle[New](self: Partitioned[list[New]]) -> Partitioned[list[New]]:
        """All-to-all: partition j gets the j-th message of every partition, in their order."""

    @abstractmethod
    def collect(self) -> list[Partition]:
        """Bring every partition to the driver. For data no larger than the model."""

    def cached(self) -> Partitioned[Partition]:
        """Keep the result, because it is used more than once."""
        return self

    def checkpointed(self) -> Partitioned[Partition]:
        """Compute the result now and never again, because its source may change."""
        return self

    def sum(self: Partitioned[Array]) -> Array:
        """Add the arrays up. Each partition sums a range of rows, so the driver gets only one."""
        ranges = self.map(partial(np.array_split, indices_or_sections=self.count)).shuffle()
        return joined(ranges.map(partial(reduce, np.add)).collect())


class LocalPartitioned[Partition](Partitioned[Partition]):
    """The local engine: a list, worked on at once."""

    def __init__(self, partitions: Sequence[Partition], sample_size: float = math.inf) -> None:
        self._partitions, self.count, self.sample_size = (
            list(partitions),
            len(partitions),
            sample_size,
        )

    def map[New](self, work: Callable[..., New], *others: Partitioned[Any]) -> Partitioned[New]:
        results = map(work, self._partitions, *(other.collect() for other in others), strict=True)
        return LocalPartitioned(list(results), self.sample_size)

    def shuffle[New](self: LocalPartitioned[list[New]]) -> Partitioned[list[New]]:
        return LocalPartitioned(
            list(map(list, zip(*self._partitions, strict=True))), self.sample_size
        )

    def collect(self) -> list[Partition]:
        return self._partitions


def sampled(lengths: Longs, size: float, seed: int) -> Selection:
    """Choose random whole rows, in their order, with about `size` entries in all."""
    if lengths.sum() <= size:
        return ALL
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(lengths))
    return np.sort(rows[: np.searchsorted(np.cumsum(lengths[rows]), size) + 1])


def sampled_rows(rows: Rows, size: float, seed: int) -> Rows:
    """The rows that `sampled` chooses."""
    chosen = sampled(rows.lengths, size, seed)
    return rows if isinstance(chosen, slice) else rows.take(chosen)
