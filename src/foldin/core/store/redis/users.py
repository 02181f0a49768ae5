"""Users in Redis, and the feed of their changes.

A document and a vector each start with their revision. So reading takes only commands of one key,
which need no script, and which a cluster answers even while it moves that key's slot.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from foldin.core.store.base import (
    ABSENT,
    FEED_PAGE,
    FeedPage,
    FeedPosition,
    Partition,
    Revisions,
    StoredUser,
    UserWrite,
)
from foldin.core.store.redis.items import RedisItems
from foldin.core.store.redis.node import Command
from foldin.core.store.redis.router import CommandRouter
from foldin.core.store.redis.scripts import WRITE_USERS, WRITE_VECTORS, script
from foldin.core.store.redis.shards import SHARDS, Shard, Shards

_REVISION_DIGITS = 16
_USERS_PER_SCRIPT = 64


class RedisUsers:
    def __init__(
        self, router: CommandRouter, shards: Shards, items: RedisItems, feed_length: int
    ) -> None:
        self._router = router
        self._shards = shards
        self._items = items
        self._feeds = [shard.feed for shard in shards.all]
        self._shard_feed_length = max(1, feed_length // SHARDS)

    def revisions(self, user_ids: Sequence[str]) -> Revisions:
        shard_of, last = self._shards.of, b"%d" % (_REVISION_DIGITS - 1)
        asked = [("GETRANGE", shard_of(each).documents + each, b"0", last) for each in user_ids]
        head, *revisions = self._router.batch([self._items.head.query, *asked])
        return Revisions(
            self._items.check_reply(head).version, [int(r or ABSENT) for r in revisions]
        )

    def read(self, user_ids: Sequence[str]) -> list[StoredUser]:
        values = self._router.get([key for each in user_ids for key in self._keys(each)])
        return list(map(_stored_user, user_ids, values[::2], values[1::2], strict=True))

    def read_documents(self, user_ids: Sequence[str]) -> list[StoredUser]:
        documents = self._router.get([self._shards.of(each).documents + each for each in user_ids])
        return list(map(_stored_user, user_ids, documents, strict=True))

    def write(self, writes: Sequence[UserWrite], moment: int) -> list[bool]:
        # The script checks the catalogue's head itself where it can, which saves a round trip.
        head = [] if self._router.clustered else [self._items.head.key]
        seen = self._items.head.seen if head else self._items.check_replicated()
        self._items.refuse_once_after_recovery()

        def command(rows: Sequence[int]) -> Command:
            keys: list[str] = []
            arguments: list[str | bytes | int] = [moment, self._shard_feed_length, *seen]
            for row in rows:
                user_id, revision, document, change = writes[row]
                shard = self._shards.of(user_id)
                parts = "d" * (document is not None) + "c" * (change is not None)
                keys += (shard.totals, shard.activity, shard.feed)
                keys += (shard.documents + user_id, shard.vectors + user_id)
                arguments += (user_id, revision, parts, document or b"", change or b"")
            return script(WRITE_USERS, keys + head, arguments)

        batches = self._script_batches([write.user_id for write in writes])
        written = [False] * len(writes)
        for rows, reply in zip(batches, self._router.commit([*map(command, batches)]), strict=True):
            if reply is None:
                raise self._items.data_loss_error()
            for row, happened in zip(rows, reply, strict=True):
                written[row] = bool(happened)
        return written

    def write_vectors(self, vectors: Sequence[tuple[str, int, bytes]]) -> None:
        def command(rows: Sequence[int]) -> Command:
            batch = [vectors[row] for row in rows]
            keys = [key for user_id, _, _ in batch for key in self._keys(user_id)]
            values = [b"%0*d%b" % (_REVISION_DIGITS, at, vector) for _, at, vector in batch]
            return script(WRITE_VECTORS, keys, values)

        self._items.check()  # these may have been made from lost items
        self._router.batch(
            [*map(command, self._script_batches([user_id for user_id, _, _ in vectors]))]
        )

    def scan(
        self, written_since: int, partition: Partition, page_size: int
    ) -> Iterator[list[StoredUser]]:
        page = ("+inf", "WITHSCORES", "LIMIT", 0, page_size)
        step = math.gcd(partition.total, SHARDS)  # shards and partitions go by the same hash
        for shard in self._shards.all[partition.number % step :: step]:
            # A user who is written during the scan moves to the end, and would come twice.
            visited: set[bytes] = set()
            start = b"%d" % written_since
            while listed := self._router.call("ZRANGEBYSCORE", shard.activity, start, *page):
                ids = (each.decode() for each in listed[::2] if each not in visited)
                stored = self.read(list(filter(partition.holds, ids)))
                if users := [user for user in stored if user.revision != ABSENT]:
                    yield users
                if len(listed) < 2 * page_size:
                    break
                visited.update(listed[::2])
                start = b"(" + listed[-1]

    def write_count(self) -> int:
        replies = self._router.batch(
            [("HGET", shard.totals, "writes") for shard in self._shards.all]
        )
        return sum(int(reply or 0) for reply in replies)

    def read_feed(self, after: FeedPosition) -> FeedPage:
        """Read each shard's stream after its position.

        An entry's id is its revision, then that of the entry before it, which reveals a gap. If
        positions were counts, a reader would skip as many new changes as a failover had lost.
        """
        position = dict(zip(self._feeds, after or (0,) * SHARDS, strict=True))
        xread = ("XREAD", "COUNT", FEED_PAGE, "STREAMS")
        ids = [b"%d-%d" % (last, last) for last in position.values()]
        commands: list[Command] = [(*xread, *position, *ids)]
        if self._router.clustered:
            commands = [(*xread, *pair) for pair in zip(position, ids, strict=True)]
        changes: list[bytes] = []
        complete = True
        for feeds in self._router.batch(commands):
            for feed, entries in feeds or ():
                complete &= int(entries[0][0].partition(b"-")[2]) <= position[feed.decode()]
                position[feed.decode()] = int(entries[-1][0].partition(b"-")[0])
                changes += (change for _, (_, change) in entries)
        return FeedPage(changes, tuple(position.values()), complete)

    def _keys(self, user_id: str) -> tuple[str, str]:
        shard = self._shards.of(user_id)
        return shard.documents + user_id, shard.vectors + user_id

    def _script_batches(self, user_ids: Sequence[str]) -> list[list[int]]:
        """Group the rows into short batches for one script each: in a cluster, by shard."""
        rows_of: defaultdict[Shard | None, list[int]] = defaultdict(list)
        for row, user_id in enumerate(user_ids):
            rows_of[self._shards.of(user_id) if self._router.clustered else None].append(row)
        return [
            rows[start : start + _USERS_PER_SCRIPT]
            for rows in rows_of.values()
            for start in range(0, len(rows), _USERS_PER_SCRIPT)
        ]


def _stored_user(user_id: str, document: bytes | None, vector: bytes | None = None) -> StoredUser:
    if document is None:
        return StoredUser(user_id, ABSENT, None, None)
    revision = document[:_REVISION_DIGITS]
    vector = vector[_REVISION_DIGITS:] if vector and vector.startswith(revision) else None
    return StoredUser(user_id, int(revision), document[_REVISION_DIGITS:], vector)
