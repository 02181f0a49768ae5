"""`RedisStore`, which delegates users, items and blobs to the modules that know their keys."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from foldin.core.data.records import now
from foldin.core.settings import Settings
from foldin.core.store.base import (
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
from foldin.core.store.redis.blobs import RedisBlobs
from foldin.core.store.redis.items import RedisItems
from foldin.core.store.redis.router import CommandRouter
from foldin.core.store.redis.safety import check_durability, check_wait_is_allowed
from foldin.core.store.redis.scripts import ADD_COUNTS, CONFIRM, SWAP_VALUE, script
from foldin.core.store.redis.shards import Shards
from foldin.core.store.redis.url import RedisUrl
from foldin.core.store.redis.users import RedisUsers

_USERS_PER_PAGE = 500


class RedisStore(Store):
    local = False

    def __init__(self, settings: Settings, feed_length: int = FEED_LENGTH) -> None:
        url = RedisUrl.parse(settings.store)
        self._router = router = CommandRouter(url, settings.redis_wait_for_replicas)
        self._prefix = prefix = settings.redis_prefix
        self._counts = f"{prefix}:counts"
        shards = Shards(prefix)
        self._items = RedisItems(router, prefix, shards)
        self._confirmations = [each.confirmation for each in shards.all]
        self._confirmations.append(self._items.confirmation)
        self._users = RedisUsers(router, shards, self._items, feed_length)
        self._blobs = RedisBlobs(router, prefix)
        try:
            if not settings.redis_allow_data_loss:
                check_durability(router.topology, url)
            if router.waits_for_replicas:
                check_wait_is_allowed(router.topology, url)
            if self.read_value("format") is None:
                self.swap_value("format", None, b"%d" % FORMAT)
            check_format(int(self.read_value("format") or FORMAT))
        except BaseException:
            self.close()
            raise

    def revisions(self, user_ids: Sequence[str]) -> Revisions:
        return self._users.revisions(user_ids)

    def read_users(self, user_ids: Sequence[str], *, vectors: bool = True) -> list[StoredUser]:
        return self._users.read(user_ids) if vectors else self._users.read_documents(user_ids)

    def write_users(self, writes: Sequence[UserWrite]) -> list[bool]:
        return self._users.write(writes, now())

    def ensure_durable(self) -> None:
        """Make a dummy write to each master, and wait for its replicas.

        They apply writes in order, so one that has this write has all earlier ones.
        """
        if self._router.waits_for_replicas:
            keys = self._confirmations if self._router.clustered else self._confirmations[:1]
            self._router.commit([script(CONFIRM, [key], ()) for key in keys])

    def scan_users(
        self, written_since: int = 0, partition: Partition = EVERYBODY
    ) -> Iterator[list[StoredUser]]:
        return self._users.scan(written_since, partition, _USERS_PER_PAGE)

    def write_vectors(self, vectors: Sequence[tuple[str, int, bytes]]) -> None:
        self._users.write_vectors(vectors)

    def write_count(self) -> int:
        return self._users.write_count() + self._items.check().version

    def read_feed(self, after: FeedPosition) -> FeedPage:
        return self._users.read_feed(after)

    def read_items(self, after_version: int) -> ItemPage:
        return self._items.read(after_version)

    def write_items(self, version: int, documents: Mapping[int, bytes]) -> bool:
        return self._items.write(version, documents)

    def read_value(self, name: str) -> bytes | None:
        value: bytes | None = self._router.call("GET", self._value_key(name))
        return value

    def swap_value(self, name: str, old: bytes | None, new: bytes) -> bool:
        values = [new] if old is None else [new, old]
        return bool(self._router.commit([script(SWAP_VALUE, [self._value_key(name)], values)])[0])

    def read_blob(self, name: str) -> bytes | None:
        return self._blobs.read(name)

    def stream_blob(self, name: str) -> Iterator[bytes]:
        return self._blobs.stream(name)

    def write_blob(self, name: str, data: bytes) -> None:
        self._blobs.write(name, data)

    def delete_blob(self, name: str) -> None:
        self._blobs.delete(name)

    def add_counts(self, counts: Mapping[str, int]) -> None:
        self._router.call(*script(ADD_COUNTS, [self._counts], chain(*counts.items())))

    def read_counts(self) -> dict[str, int]:
        reply = self._router.call("HGETALL", self._counts)
        return {name.decode(): int(n) for name, n in zip(reply[::2], reply[1::2], strict=True)}

    def close(self) -> None:
        self._router.close()

    def _value_key(self, name: str) -> str:
        return f"{self._prefix}:value:{name}"
