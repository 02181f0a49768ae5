"""Rows of different lengths in one array, as in a CSR matrix: users' records, or items' raters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldin.core.numeric.arrays import Array, Codes, Longs, Mask, frozen, joined
from foldin.core.numeric.kernel import kernel


@dataclass(frozen=True, eq=False)
class Rows:
    """Row `r` is `entries[offsets[r]:offsets[r + 1]]`. One user is a batch of one row."""

    offsets: Longs
    entries: Array

    @classmethod
    def single(cls, entries: Array) -> Self:
        return cls(np.array([0, len(entries)]), entries)

    @classmethod
    def from_lengths(cls, lengths: Array, entries: Array) -> Self:
        return cls(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64), entries)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.entries[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def owners(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def places(self) -> Longs:
        """The place of each entry within its row."""
        return np.arange(len(self.entries)) - np.repeat(self.offsets[:-1], self.lengths)

    def part(self, rows: slice) -> Rows:
        """A range of rows, without copying the entries."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        return Rows(offsets - offsets[0], self.entries[offsets[0] : offsets[-1]])

    def take(self, rows: Array) -> Rows:
        """The rows with these numbers, in that order."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = Rows.from_lengths(lengths, self.entries).offsets
        places = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return Rows(offsets, self.entries.take(places))

    def keeping(self, keep: Mask) -> Rows:
        """The same rows, with only the entries where `keep` is true."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        return Rows(np.searchsorted(kept, self.offsets), self.entries.take(kept))


def joined_rows(runs: Sequence[Rows]) -> Rows:
    """Concatenate several sets of rows."""
    lengths, entries = [run.lengths for run in runs], [run.entries for run in runs]
    return Rows.from_lengths(joined(lengths), joined(entries))


def group_by(keys: Codes, size: int) -> Rows:
    """For each key below `size`, the places in `keys` where it occurs, by a counting sort."""
    rows = Rows.from_lengths(np.bincount(keys, minlength=size), np.empty(len(keys), np.int32))
    _scatter(frozen(keys), rows.offsets.copy(), rows.entries)
    return rows


@kernel
def _scatter(keys: Codes, next_free: Longs, out: Codes) -> None:
    for place, key in enumerate(keys):
        out[next_free[key]] = place
        next_free[key] += 1
