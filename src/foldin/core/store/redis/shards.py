"""The shards that users hash to, and their keys. All keys of a shard share a hash tag."""

import zlib
from itertools import count

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

SHARDS = 32


def _tag(number: int) -> int:
    """A shard's hash tag: the first number that hashes to the middle of its range of slots.

    With the shard's own number as its tag, half of 8 masters would get no shard.
    """
    middle = (2 * number + 1) * REDIS_CLUSTER_HASH_SLOTS // (2 * SHARDS)
    return next(tag for tag in count() if abs(key_slot(b"%d" % tag) - middle) < 64)


class Shard:
    """The keys of one shard."""

    def __init__(self, prefix: str) -> None:
        self.totals = f"{prefix}:totals"
        self.feed = f"{prefix}:feed"
        self.confirmation = f"{prefix}:confirm"
        self.activity = f"{prefix}:users"
        """The user ids, scored by revision, and so by the time of the last write."""
        self.documents = f"{prefix}:u:"
        self.vectors = f"{prefix}:v:"
        """A key prefix, like `documents`: the user's id follows it."""


class Shards:
    def __init__(self, prefix: str) -> None:
        self.all = [Shard(f"{prefix}:{{{_tag(number)}}}") for number in range(SHARDS)]

    def of(self, user_id: str) -> Shard:
        return self.all[zlib.crc32(user_id.encode()) % SHARDS]
