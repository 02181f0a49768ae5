"""The store interface. A store holds opaque bytes, and knows nothing of records or models.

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
"""The revision of a user who is not in the store.

No other revision of a user ever repeats: it is the time of the write, in microseconds, raised where
needed to exceed every earlier one.
"""
FEED_LENGTH = 200_000
"""About how many changes the feed keeps, over all its shards."""
FEED_PAGE = 256
"""The fewest changes that a read of the feed returns, unless it reaches the end."""
ITEMS_PER_PAGE = 512
"""The items in one read. Kept small, since lists wait while a worker applies a page."""
CHUNK_BYTES = 1_000_000
"""The size of a blob's chunks. Other writers get their turn between two chunks."""

type FeedPosition = tuple[int, ...]
"""Where a reader is in each of the store's shards. `()` is the start of any feed."""


class StoredUser(msgspec.Struct, frozen=True, gc=False):
    """A user as read from the store. An unknown user is `ABSENT`, with no document."""

    user_id: str
    revision: int
    document: bytes | None
    vector: bytes | None
    """The vector that the trainer published for this revision. Any write to the user drops it."""


class Partition(NamedTuple):
    """One of `total` disjoint subsets of the users, for reading in parallel."""

    number: int
    total: int

    def holds(self, user_id: str) -> bool:
        return zlib.crc32(user_id.encode()) % self.total == self.number


EVERYBODY = Partition(0, 1)


class UserWrite(NamedTuple):
    """A compare-and-swap of one user's document."""

    user_id: str
    revision: int
    """The write happens only if the user is still at this revision."""
    document: bytes | None
    """None deletes the user."""
    change: bytes | None
    """Appended to the feed, atomically with the write."""


class Revisions(NamedTuple):
    """The catalogue's version and some users' revisions, for checking cached copies."""

    catalogue: int
    users: list[int]


class FeedPage(NamedTuple):
    """One read of the change feed, and the position to continue from."""

    changes: list[bytes]
    """In order within a shard."""
    position: FeedPosition
    complete: bool
    """False if the bounded feed has already dropped some changes after the asked position."""


class ItemPage(NamedTuple):
    """One read of changed items."""

    documents: list[tuple[int, bytes]]
    """(code, document), oldest change first."""
    version: int
    """The catalogue version to continue from."""


class Store(ABC):
    """Users, their change feed, items, small values, blobs and counters."""

    local: bool
    """Whether reads return in microseconds, so that an event loop can make them itself."""

    @abstractmethod
    def revisions(self, user_ids: Sequence[str]) -> Revisions:
        """The catalogue's version and these users' revisions, in one round trip."""

    @abstractmethod
    def read_users(self, user_ids: Sequence[str], *, vectors: bool = True) -> list[StoredUser]:
        """Read users in the order given. Without `vectors` it is quicker, and leaves those out."""

    @abstractmethod
    def write_users(self, writes: Sequence[UserWrite]) -> list[bool]:
        """Apply writes to distinct users, each atomically. Returns whether each happened."""

    def ensure_durable(self) -> None:  # noqa: B027 (most stores have nothing to do)
        """Wait until everything that can be read now is as durable as an acknowledged write.

        A retry may have nothing to write, because the first try wrote it but failed to replicate
        it.
        """

    @abstractmethod
    def scan_users(
        self, written_since: int = 0, partition: Partition = EVERYBODY
    ) -> Iterator[list[StoredUser]]:
        """Yield pages of the users last written at or after a time, each user once."""

    @abstractmethod
    def write_vectors(self, vectors: Sequence[tuple[str, int, bytes]]) -> None:
        """Store each (user id, revision, vector) whose user is still at that revision."""

    @abstractmethod
    def write_count(self) -> int:
        """A counter that grows with every write to a user or an item."""

    @abstractmethod
    def read_feed(self, after: FeedPosition) -> FeedPage:
        """Read the changes after a position: at least `FEED_PAGE`, or else all that remain."""

    @abstractmethod
    def read_items(self, after_version: int) -> ItemPage:
        """Read the next page of items changed since a catalogue version. Empty at the end."""

    @abstractmethod
    def write_items(self, version: int, documents: Mapping[int, bytes]) -> bool:
        """Write items by code, if the catalogue is still at `version`. Returns whether it was.

        Each item adds one to the version.
        """

    @abstractmethod
    def read_value(self, name: str) -> bytes | None:
        """Read a small named value, or None if it is not set."""

    @abstractmethod
    def swap_value(self, name: str, old: bytes | None, new: bytes) -> bool:
        """Set a small value if it is still `old`. Returns whether it was."""

    @abstractmethod
    def read_blob(self, name: str) -> bytes | None:
        """Read a whole blob, or None if there is none."""

    @abstractmethod
    def stream_blob(self, name: str) -> Iterator[bytes]:
        """Yield a blob's chunks. Ends early if the blob is replaced or deleted meanwhile."""

    @abstractmethod
    def write_blob(self, name: str, data: bytes) -> None:
        """Store data of any size. A reader gets the old blob or the new one, never a mix."""

    @abstractmethod
    def delete_blob(self, name: str) -> None:
        """Delete a blob, if it exists."""

    @abstractmethod
    def add_counts(self, counts: Mapping[str, int]) -> None:
        """Add to named counters, all or none. Unlike other writes, a repeat counts again."""

    @abstractmethod
    def read_counts(self) -> dict[str, int]:
        """Read all named counters."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_format(found: int) -> None:
    """Refuse a store whose format is newer than this code."""
    if found > FORMAT:
        raise StoreRefused(
            f"the store has format {found}, and this foldin knows only format {FORMAT}: "
            "upgrade foldin"
        )


def chunks_of(data: bytes) -> list[memoryview]:
    """Split a blob into chunks without copying. An empty blob has one empty chunk."""
    view = memoryview(data)
    return [view[start : start + CHUNK_BYTES] for start in range(0, len(data) or 1, CHUNK_BYTES)]
