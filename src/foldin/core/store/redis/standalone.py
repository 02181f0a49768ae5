"""One Redis master, whose failovers, if it has any, an operator or a provider makes."""

import time

from foldin.core.store.redis.topology import Topology, count_online_replicas
from foldin.core.store.redis.url import Address, RedisUrl

_POLL_SECONDS = 5.0
_DOWN_AFTER_SECONDS = 30.0
"""How long a missing replica still counts. Nobody can say whether it is down or was promoted."""


class Standalone(Topology):
    def __init__(self, url: RedisUrl, address: Address) -> None:
        self._url = url
        self._address = address
        self._replica_count = 0
        self._counted_at = 0.0
        self._replication_id: str | None = None
        super().__init__(_POLL_SECONDS)

    def master_of(self, key: str) -> Address:
        return self._address

    def masters(self) -> list[Address]:
        return [self._address]

    def replicas(self) -> list[Address]:
        return []

    def replica_count(self, master: Address) -> int:
        return self._replica_count

    def _discover(self) -> None:
        info = self._node(self._address, self._url).info("replication")
        online, replication_id = count_online_replicas(info), info.get("master_replid")
        if (
            online >= self._replica_count
            or replication_id != self._replication_id  # the address leads to a new master
            or time.monotonic() - self._counted_at > _DOWN_AFTER_SECONDS
        ):
            self._replica_count, self._counted_at = online, time.monotonic()
            self._replication_id = replication_id
