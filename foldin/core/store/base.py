"""The store interface. A store moves bytes and knows neither records nor maths.

Writes are durable when they return. Every method may be called from any thread, and raises
`StoreUnavailable` when the store fails.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import msgspec

from foldin.core.errors import StoreRefused

FORMAT = 1
ABSENT = 0
"""The revision of a user who is not in the store. No other revision of a user ever repeats:
it is the time of the write, in microseconds, raised where needed to exceed every earlier one."""
FEED_LENGTH = 200_000
"""About how many changes the feed keeps, over all its shards."""
FEED_PAGE = 256
"""The fewest changes that a read gives, unless they are the last."""
ITEMS_PER_PAGE = 512
"""Few, since lists wait while a worker takes in a page of the catalogue."""
CHUNK_BYTES = 1_000_000
"""Blobs are written in pieces, so that other writers get their turn in between."""

type FeedPosition = tuple[int, ...]
"""Where a reader is in each of the store's shards. `()` is the start of any feed."""


class StoredUser(msgspec.Struct, frozen=True, gc=False):
    user_id: str
    revision: int
    document: bytes | None
    vector: bytes | None
    """What the trainer published for this very revision. Any write to the user drops it."""


class Partition(NamedTuple):
    """One of `total` shares of the users, for readers that work side by side."""

    number: int
    total: int

    def holds(self, user_id: str) -> bool:
        return zlib.crc32(user_id.encode()) % self.total == self.number


EVERYBODY = Partition(0, 1)


class UserWrite(NamedTuple):
    user_id: str
    revision: int
    """The write happens only if the user is still at this revision."""
    document: bytes | None
    """None deletes the user."""
    change: bytes | None
    """Appended to the feed, atomically with the write."""


class Revisions(NamedTuple):
    catalogue: int
    users: list[int]


class FeedPage(NamedTuple):
    changes: list[bytes]
    """In order within a shard."""
    position: FeedPosition
    complete: bool
    """False if the bounded feed has already dropped some changes after the asked position."""


class ItemPage(NamedTuple):
    documents: list[tuple[int, bytes]]
    """(code, document), oldest change first."""
    version: int
    """Where to go on from."""


class Store(ABC):
    local: bool
    """Whether reads return in microseconds, so that an event loop can make them itself."""

    @abstractmethod
    def revisions(self, user_ids: Sequence[str]) -> Revisions:
        """The catalogue's version and these users' revisions, in one round trip."""

    @abstractmethod
    def read_users(self, user_ids: Sequence[str], *, vectors: bool = True) -> list[StoredUser]:
        """Without `vectors` it is quicker, and nobody has one."""

    @abstractmethod
    def write_users(self, writes: Sequence[UserWrite]) -> list[bool]:
        """Whether each write happened. Each is atomic, and names a different user."""

    def ensure_durable(self) -> None:  # noqa: B027 (most stores have nothing to do)
        """Return once all that can be read now is as safe as a write that has returned.

        A retry may find its work done by a try that failed only in making it safe.
        """

    @abstractmethod
    def scan_users(
        self, written_since: int = 0, partition: Partition = EVERYBODY
    ) -> Iterator[list[StoredUser]]:
        """Pages of the users last written at or after a time. Nobody comes twice."""

    @abstractmethod
    def write_vectors(self, vectors: Sequence[tuple[str, int, bytes]]) -> None:
        """Keep each (user id, revision, vector) whose user is still at that revision."""

    @abstractmethod
    def write_count(self) -> int:
        """Grows with every write to a user or an item."""

    @abstractmethod
    def read_feed(self, after: FeedPosition) -> FeedPage:
        """The next changes: at least `FEED_PAGE`, or else all that there are."""

    @abstractmethod
    def read_items(self, after_version: int) -> ItemPage:
        """The next items changed since a version of the catalogue; none when there are no more."""

    @abstractmethod
    def write_items(self, version: int, documents: Mapping[int, bytes]) -> bool:
        """Write all, by code, if the catalogue is still at `version`. Each adds one to it."""

    @abstractmethod
    def read_value(self, name: str) -> bytes | None: ...

    @abstractmethod
    def swap_value(self, name: str, old: bytes | None, new: bytes) -> bool:
        """Set a small value if it is still `old`."""

    @abstractmethod
    def read_blob(self, name: str) -> bytes | None: ...

    @abstractmethod
    def stream_blob(self, name: str) -> Iterator[bytes]:
        """A chunk at a time. It ends early if the blob is replaced or deleted meanwhile."""

    @abstractmethod
    def write_blob(self, name: str, data: bytes) -> None:
        """Store data of any size. A reader gets the old blob or the new one, never a mix."""

    @abstractmethod
    def delete_blob(self, name: str) -> None: ...

    @abstractmethod
    def add_counts(self, counts: Mapping[str, int]) -> None:
        """Add to named counters, all or none. Unlike other writes, a repeat counts again."""

    @abstractmethod
    def read_counts(self) -> dict[str, int]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_format(found: int) -> None:
    if found > FORMAT:
        raise StoreRefused(
            f"the store has format {found}, and this foldin knows only format {FORMAT}: "
            "upgrade foldin"
        )


def chunks_of(data: bytes) -> list[memoryview]:
    view = memoryview(data)
    return [view[start : start + CHUNK_BYTES] for start in range(0, len(data) or 1, CHUNK_BYTES)]
