"""The Redis store: on one server, behind Sentinel, or on a cluster.

`store` and its parts (`users`, `head`, `items`, `blobs`, `scripts`) know the keys. Below them,
`router` sends each command to the `node` that the `topology` names: `standalone`, `sentinels` or
`cluster`.
"""

from foldin.core.store.redis.store import RedisStore

__all__ = ["RedisStore"]
