"""Tombstones: when users were deleted, kept under salted hashes of their ids.

They lie in up to 256 named values, the buckets. One more, the index, has the salt and each
bucket's version, so that a reader fetches only the buckets that changed.
"""

import hashlib
import secrets
import threading
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from foldin.core.data.records import now
from foldin.core.store.base import Store

_INDEX = "tombstones"


class Tombstone(NamedTuple):
    deleted_at: int
    records_until: int
    """No deleted record is later. A clock that runs ahead can put it after `deleted_at`."""


class _Index(msgspec.Struct, array_like=True):
    salt: bytes = msgspec.field(default_factory=lambda: secrets.token_bytes(16))
    versions: dict[int, int] = {}
    """By bucket. They are times, so that none repeats after a failover has lost one."""


type _Bucket = dict[bytes, Tombstone]


class Tombstones:
    """A process's copy of a store's tombstones. Its methods are thread-safe.

    With `max_age`, it holds only those that are at most so old.
    """

    def __init__(self, store: Store, max_age: int | None = None) -> None:
        self._store = store
        self._max_age = max_age
        self._index = _Index()
        self._buckets: dict[int, _Bucket] = {}
        self._unsaved: dict[str, Tombstone] = {}
        self._lock = threading.Lock()

    def get(self, user_id: str) -> Tombstone | None:
        """A user's latest tombstone as of the last `sync`. It does not call the store."""
        if unsaved := self._unsaved.get(user_id):
            return unsaved
        if not self._buckets:
            return None
        digest = _digest(self._index.salt, user_id)
        return self._buckets.get(digest[0], {}).get(digest)

    def add(self, user_id: str, tombstone: Tombstone) -> None:
        """Add a tombstone. If the store refuses it, it holds here until `save` succeeds."""
        self._unsaved[user_id] = tombstone
        self._save(user_id, tombstone)

    def save(self) -> None:
        """Write the tombstones that the store has refused so far."""
        for user_id, tombstone in self._unsaved.copy().items():
            self._save(user_id, tombstone)

    def sync(self) -> None:
        """Fetch the tombstones that were added since the last call: one read if there are none."""
        if (stored := self._store.read_value(_INDEX)) is None:
            return
        index = _index_of(stored)
        oldest = 0 if self._max_age is None else now() - self._max_age
        known = self._index
        versions = known.versions if known.salt == index.salt else {}
        if index.versions == versions:
            return
        with self._lock:  # so that a bucket is never replaced by an earlier read of it
            for number, version in index.versions.items():
                if versions.get(number) != version:
                    bucket = _bucket_of(self._store.read_value(_bucket_name(number))).items()
                    self._buckets[number] = {
                        digest: each for digest, each in bucket if each.deleted_at >= oldest
                    }
            self._index = index

    def _save(self, user_id: str, tombstone: Tombstone) -> None:
        salt = _index_of(self._update(_INDEX, _index_of)).salt
        digest = _digest(salt, user_id)

        def with_tombstone(stored: bytes | None) -> _Bucket:
            bucket = _bucket_of(stored)
            return bucket | {digest: max(tombstone, bucket.get(digest, tombstone))}

        def with_next_version(stored: bytes | None) -> _Index:
            index = _index_of(stored)
            index.versions[digest[0]] = max(index.versions.get(digest[0], 0) + 1, now())
            return index

        self._update(_bucket_name(digest[0]), with_tombstone)
        self._update(_INDEX, with_next_version)
        self.sync()
        if self._unsaved.get(user_id) == tombstone:
            self._unsaved.pop(user_id, None)

    def _update(self, name: str, change: Callable[[bytes | None], object]) -> bytes:
        """Change a named value by compare-and-swap, and return what it became."""
        while True:
            old = self._store.read_value(name)
            new = msgspec.msgpack.encode(change(old))
            if new == old or self._store.swap_value(name, old, new):
                return new


def _digest(salt: bytes, user_id: str) -> bytes:
    """A user's key. Its first byte is the number of their bucket."""
    return hashlib.blake2s(user_id.encode(), key=salt, digest_size=16).digest()


def _bucket_name(number: int) -> str:
    return f"{_INDEX}/{number}"


def _index_of(stored: bytes | None) -> _Index:
    return _Index() if stored is None else msgspec.msgpack.decode(stored, type=_Index)


def _bucket_of(stored: bytes | None) -> _Bucket:
    return {} if stored is None else msgspec.msgpack.decode(stored, type=dict[bytes, Tombstone])
