"""The store in Redis. Users hash to shards, and all keys of a shard share a hash tag."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from core.records import now
from core.settings import Settings
from core.store.base import (
    ABSENT,
    EVERYBODY,
    FEED_LENGTH,
    FORMAT,
    FeedPage,
    FeedPosition,
    ItemPage,
    Partition,
    Revisions,
    Store,
    StoredUser,
    UserWrite,
    check_format,
)
from core.store.redis_blobs import RedisBlobs
from core.store.redis_items import RedisItems
from core.store.redis_link import Command, Link
from core.store.redis_safety import check_durability
from core.store.redis_scripts import (
    ADD_COUNTS,
    READ_USERS,
    SWAP_VALUE,
    WRITE_USERS,
    WRITE_VECTORS,
    script,
)

SHARDS = 32
_USERS_PER_COMMAND = 64
_USERS_PER_PAGE = 500
_CHANGES_PER_SHARD_READ = 256


class _Shard:
    """A shard's keys."""

    def __init__(self, prefix: str, number: int) -> None:
        self._prefix = f"{prefix}:{{{number}}}"
        self.totals = f"{self._prefix}:totals"
        self.feed = f"{self._prefix}:feed"
        self.activity = f"{self._prefix}:users"
        """The user ids, scored by revision, and so by the time of the last write."""

    def document(self, user_id: str) -> str:
        return f"{self._prefix}:u:{user_id}"

    def vector(self, user_id: str) -> str:
        return f"{self._prefix}:v:{user_id}"


class RedisStore(Store):
    local = False

    def __init__(self, settings: Settings, feed_length: int = FEED_LENGTH) -> None:
        self._link = Link(settings.store)
        self._prefix = settings.redis_prefix
        self._counts = f"{self._prefix}:counts"
        self._shards = [_Shard(self._prefix, number) for number in range(SHARDS)]
        self._feeds = {shard.feed.encode(): number for number, shard in enumerate(self._shards)}
        self._shard_feed_length = max(1, feed_length // SHARDS)
        self._items = RedisItems(self._link, self._prefix)
        self._blobs = RedisBlobs(self._link, self._prefix)
        try:
            if not settings.redis_allow_data_loss:
                check_durability(self._link)
            if self.read_value("format") is None:
                self.swap_value("format", None, b"%d" % FORMAT)
            check_format(int(self.read_value("format") or FORMAT))
        except BaseException:
            self.close()
            raise

    def revisions(self, user_ids: Sequence[str]) -> Revisions:
        asked = [("ZSCORE", self._shard(each).activity, each) for each in user_ids]
        catalogue, *scores = self._link.batch([("GET", self._items.version_key), *asked])
        return Revisions(int(catalogue or 0), [_revision(score) for score in scores])

    def read_users(self, user_ids: Sequence[str]) -> list[StoredUser]:
        def command(shard: _Shard, rows: list[int]) -> Command:
            ids = [user_ids[row] for row in rows]
            keys = [key for each in ids for key in (shard.document(each), shard.vector(each))]
            return script(READ_USERS, [shard.activity, *keys], ids)

        replies = zip(user_ids, self._by_shard(user_ids, command), strict=True)
        return [
            StoredUser(user_id, _revision(score), document, vector)
            for user_id, (document, vector, score) in replies
        ]

    def write_users(self, writes: Sequence[UserWrite]) -> list[bool]:
        def command(shard: _Shard, rows: list[int]) -> Command:
            keys = [shard.totals, shard.activity, shard.feed]
            arguments: list[str | bytes | int] = [now(), self._shard_feed_length]
            for user_id, revision, document, change in (writes[row] for row in rows):
                parts = "d" * (document is not None) + "c" * (change is not None)
                keys += (shard.document(user_id), shard.vector(user_id))
                arguments += (user_id, revision, parts, document or b"", change or b"")
            return script(WRITE_USERS, keys, arguments)

        return [bool(ok) for ok in self._by_shard([each.user_id for each in writes], command)]

    def scan_users(
        self, written_since: int = 0, partition: Partition = EVERYBODY
    ) -> Iterator[list[StoredUser]]:
        page = ("+inf", "WITHSCORES", "LIMIT", 0, _USERS_PER_PAGE)
        step = math.gcd(partition.total, SHARDS)  # shards and partitions go by the same hash
        for shard in self._shards[partition.number % step :: step]:
            # A user who is written meanwhile moves to the end, and is met there again.
            met: set[bytes] = set()
            start = b"%d" % written_since
            while listed := self._link.call("ZRANGEBYSCORE", shard.activity, start, *page):
                ids = (each.decode() for each in listed[::2] if each not in met)
                stored = self.read_users(list(filter(partition.holds, ids)))
                if users := [user for user in stored if user.revision != ABSENT]:
                    yield users
                if len(listed) < 2 * _USERS_PER_PAGE:
                    break
                met.update(listed[::2])
                start = b"(" + listed[-1]

    def write_vectors(self, vectors: Sequence[tuple[str, int, bytes]]) -> None:
        def command(shard: _Shard, rows: list[int]) -> Command:
            keys = [shard.activity, *(shard.vector(vectors[row][0]) for row in rows)]
            return script(WRITE_VECTORS, keys, [each for row in rows for each in vectors[row]])

        self._by_shard([user_id for user_id, _, _ in vectors], command)

    def write_count(self) -> int:
        return sum(self._totals("writes")) + self.revisions([]).catalogue

    def feed_position(self) -> FeedPosition:
        return self._totals("feed")

    def read_feed(self, after: FeedPosition) -> FeedPage:
        position = list(after or (0,) * SHARDS)
        ids = [b"0-%d" % count for count in position]
        feeds = self._link.call(
            "XREAD", "COUNT", _CHANGES_PER_SHARD_READ, "STREAMS", *self._feeds, *ids
        )
        changes: list[bytes] = []
        complete = True
        for feed, entries in feeds or ():
            shard, last = self._feeds[feed], int(entries[-1][0].removeprefix(b"0-"))
            complete &= last == position[shard] + len(entries)
            position[shard] = last
            changes += (change for _, (_, change) in entries)
        return FeedPage(changes, tuple(position), complete)

    def read_items(self, after_version: int) -> ItemPage:
        return self._items.read(after_version)

    def write_items(self, version: int, documents: Mapping[int, bytes]) -> bool:
        return self._items.write(version, documents)

    def read_value(self, name: str) -> bytes | None:
        value: bytes | None = self._link.call("GET", self._value_key(name))
        return value

    def swap_value(self, name: str, old: bytes | None, new: bytes) -> bool:
        values = [new] if old is None else [new, old]
        return bool(self._link.call(*script(SWAP_VALUE, [self._value_key(name)], values)))

    def read_blob(self, name: str) -> bytes | None:
        return self._blobs.read(name)

    def write_blob(self, name: str, data: bytes) -> None:
        self._blobs.write(name, data)

    def delete_blob(self, name: str) -> None:
        self._blobs.delete(name)

    def add_counts(self, counts: Mapping[str, int]) -> None:
        self._link.call(*script(ADD_COUNTS, [self._counts], chain(*counts.items())))

    def read_counts(self) -> dict[str, int]:
        reply = self._link.call("HGETALL", self._counts)
        return {name.decode(): int(n) for name, n in zip(reply[::2], reply[1::2], strict=True)}

    def close(self) -> None:
        self._link.close()

    def _shard(self, user_id: str) -> _Shard:
        return self._shards[zlib.crc32(user_id.encode()) % SHARDS]

    def _by_shard(
        self, user_ids: Sequence[str], command: Callable[[_Shard, list[int]], Command]
    ) -> list[Any]:
        """Runs `command` on short runs of rows that share a shard. Returns a reply for each row."""
        rows_of: defaultdict[_Shard, list[int]] = defaultdict(list)
        for row, user_id in enumerate(user_ids):
            rows_of[self._shard(user_id)].append(row)
        runs = [
            (shard, rows[start : start + _USERS_PER_COMMAND])
            for shard, rows in rows_of.items()
            for start in range(0, len(rows), _USERS_PER_COMMAND)
        ]
        replies = self._link.batch([command(shard, rows) for shard, rows in runs])
        reply_of: dict[int, Any] = {}
        for (_, rows), reply in zip(runs, replies, strict=True):
            reply_of.update(zip(rows, reply or (), strict=False))
        return [reply_of.get(row) for row in range(len(user_ids))]

    def _totals(self, field: str) -> tuple[int, ...]:
        replies = self._link.batch([("HGET", shard.totals, field) for shard in self._shards])
        return tuple(int(reply or 0) for reply in replies)

    def _value_key(self, name: str) -> str:
        return f"{self._prefix}:value:{name}"


def _revision(score: bytes | None) -> int:
    return int(float(score or ABSENT))
