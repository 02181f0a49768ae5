"""Data cut into parts that are worked on where they lie. This is all that an engine provides.

On one machine there is a single part, within which sweeps use every core. Spark has many.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from foldin.core.numeric.arrays import Array, Longs
from foldin.core.numeric.rows import Rows

Selection = Array | slice
ALL = slice(None)
"""Selects everything, with no copy."""


class Partitioned[Part](ABC):
    """Work must change nothing that it is given: an engine may put it off, or do it twice."""

    count: int
    sample_size: float
    """How many records each part may hand over for what is fitted in one place."""

    @abstractmethod
    def map[New](self, work: Callable[..., New], *others: Partitioned[Any]) -> Partitioned[New]:
        """`work` of each part, and of the matching part of each of the others."""

    @abstractmethod
    def exchange[New](self: Partitioned[list[New]]) -> Partitioned[list[New]]:
        """Each part lists one message for every part. Each then has its own, in senders' order."""

    @abstractmethod
    def gather(self) -> list[Part]:
        """Every part, here. For what is small, or no larger than the model."""

    def kept(self) -> Partitioned[Part]:
        """Marks what is used more than once."""
        return self

    def fixed(self) -> Partitioned[Part]:
        """Worked out now and never again, since what it was read from may change."""
        return self

    def sum(self: Partitioned[Array]) -> Array:
        """Each part adds up a share of the rows, so that only the total comes here."""
        shares = self.map(partial(np.array_split, indices_or_sections=self.count)).exchange()
        return joined(shares.map(partial(reduce, np.add)).gather())


class LocalPartitioned[Part](Partitioned[Part]):
    """The local engine."""

    def __init__(self, parts: Sequence[Part], sample_size: float = math.inf) -> None:
        self._parts, self.count, self.sample_size = list(parts), len(parts), sample_size

    def map[New](self, work: Callable[..., New], *others: Partitioned[Any]) -> Partitioned[New]:
        results = map(work, self._parts, *(other.gather() for other in others), strict=True)
        return LocalPartitioned(list(results), self.sample_size)

    def exchange[New](self: LocalPartitioned[list[New]]) -> Partitioned[list[New]]:
        return LocalPartitioned(list(map(list, zip(*self._parts, strict=True))), self.sample_size)

    def gather(self) -> list[Part]:
        return self._parts


def joined(arrays: Sequence[Array]) -> Array:
    """One after the other. A single one is not copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def joined_rows(runs: Sequence[Rows]) -> Rows:
    lengths, entries = [run.lengths for run in runs], [run.entries for run in runs]
    return Rows.from_lengths(joined(lengths), joined(entries))


def sampled(lengths: Longs, size: float, seed: int) -> Selection:
    """Random rows, whole and in their order, with about `size` entries in all."""
    if lengths.sum() <= size:
        return ALL
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(lengths))
    return np.sort(rows[: np.searchsorted(np.cumsum(lengths[rows]), size) + 1])


def rows_at(rows: Rows, selection: Selection) -> Rows:
    return rows if isinstance(selection, slice) else rows.take(selection)
