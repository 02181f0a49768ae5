"""The masters and replicas of a Redis Cluster, from `CLUSTER SLOTS`."""

import random
from bisect import bisect_left
from typing import Any, NamedTuple

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from foldin.core.errors import StoreUnavailable
from foldin.core.store.redis.topology import Topology, count_online_replicas
from foldin.core.store.redis.url import Address, RedisUrl

_POLL_SECONDS = 1.0


class _SlotMap(NamedTuple):
    last_slots: list[int]
    """The last slot of each range, in order."""
    owners: list[Address]
    """The master of each range."""
    replicas: dict[Address, list[Address]]
    """Each master's replicas, without those that have failed or have not yet synced."""


class Cluster(Topology):
    clustered = True

    def __init__(self, url: RedisUrl, address: Address) -> None:
        self._url = url
        self._map = _SlotMap([], [], {address: []})
        super().__init__(_POLL_SECONDS)

    def master_of(self, key: str) -> Address:
        last_slots, owners, _ = self._map
        return owners[bisect_left(last_slots, key_slot(key.encode()))]

    def masters(self) -> list[Address]:
        return list(self._map.replicas)

    def replicas(self) -> list[Address]:
        return [each for replicas in self._map.replicas.values() for each in replicas]

    def replica_count(self, master: Address) -> int:
        if (replicas := self._map.replicas.get(master)) is not None:
            return len(replicas)
        # A redirection has led to a master that the map lacks.
        return count_online_replicas(self._node(master, self._url).info("replication"))

    def _discover(self) -> None:
        """Ask a known node, then the URL's hosts, whose names outlast addresses, then the rest."""
        known = [*self.masters(), *self.replicas()]
        random.shuffle(known)
        candidates = dict.fromkeys([known[0], *self._url.addresses, *known])
        failures = []
        for address in sorted(candidates, key=lambda each: each == self._last_failed):
            try:
                self._map = self._read_map(address)
            except StoreUnavailable as failure:
                failures.append(str(failure))
            else:
                return
        raise StoreUnavailable("; ".join(failures))

    def _read_map(self, address: Address) -> _SlotMap:
        def address_of(server: list[Any]) -> Address:
            return Address(server[0].decode() if server[0] else address.host, server[1])

        ranges = sorted(self._node(address, self._url).call("CLUSTER", "SLOTS"))
        if sum(last - first + 1 for first, last, *_ in ranges) < REDIS_CLUSTER_HASH_SLOTS:
            raise StoreUnavailable(f"the cluster of Redis at {address} has slots with no master")
        slots = _SlotMap([], [], {})
        for _, last, master, *replicas in ranges:
            slots.last_slots.append(last)
            slots.owners.append(address_of(master))
            slots.replicas[address_of(master)] = list(map(address_of, replicas))
        return slots
