"""Synthetic ratings in several sizes, generated once into benchmarks/data/."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb

from benchmarks import synth
from foldin.core.numeric.arrays import Codes, Floats

CACHE = Path(__file__).with_name("data")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not in the system's temporary folder, which may be in memory, where a sync is free."""
    CACHE.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=CACHE) as folder:
        yield Path(folder)


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    """A file or a folder that is made once, and appears only when it is whole."""
    if not path.exists():
        with scratch_folder() as folder:
            make(folder / path.name)
            (folder / path.name).replace(path)
    return path


class Ratings(NamedTuple):
    """User `u7` is 7 and item `i7` is 7. The rows are in random order."""

    users: Codes
    items: Codes
    values: Floats

    def part(self, rows: slice) -> Ratings:
        return Ratings(self.users[rows], self.items[rows], self.values[rows])


@dataclass(frozen=True)
class Size:
    users: int
    items: int
    ratings: int

    def __str__(self) -> str:
        return (
            f"{self.users:,} users, {self.items:,} items, up to {self.ratings:,} synthetic ratings"
        )

    def path(self, suffix: str) -> Path:
        return CACHE / f"{self.users}-{self.items}-{self.ratings}{suffix}"

    def file(self) -> Path:
        return kept(
            self.path(".csv"), lambda path: synth.write(path, self.users, self.items, self.ratings)
        )

    def load(self) -> Ratings:
        table = duckdb.read_csv(str(self.file()), header=True, all_varchar=True)
        columns = table.project("user_id[2:]::int, item_id[2:]::int, rating::float").fetchnumpy()
        return Ratings._make(columns.values())


SIZES = {
    "small": Size(users=5_000, items=2_000, ratings=500_000),
    "medium": Size(users=70_000, items=10_000, ratings=10_000_000),
    "large": Size(users=1_000_000, items=1_000_000, ratings=30_000_000),
}
