"""Which server holds a key: the only one, the one that Sentinel names, or one of a cluster's.

redis-py finds the masters, but carries no command: its cluster pipeline sends a write again when
a connection breaks, and cannot wait for replicas on the connection that wrote.
"""

import threading
import time
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from typing import Any

import redis
from redis.cluster import ClusterNode
from redis.crc import key_slot
from redis.sentinel import MasterNotFoundError

from foldin.core.errors import InvalidInput, StoreUnavailable
from foldin.core.store.redis.node import FAILURES, Node
from foldin.core.store.redis.url import Address, RedisUrl

_SECONDS_BETWEEN_DISCOVERIES = 0.1


class Topology(ABC):
    """The masters and replicas of a Redis deployment."""

    clustered = False
    """Whether the keys of one command must share a hash tag."""

    @abstractmethod
    def master_of(self, key: str) -> Address: ...

    @abstractmethod
    def masters(self) -> list[Address]: ...

    @abstractmethod
    def replicas(self) -> list[Address]:
        """The replicas that a failover could promote."""

    @abstractmethod
    def report_failure(self, address: Address) -> None:
        """Note that a server has failed or is no longer a master, to prompt a new discovery."""

    @abstractmethod
    def close(self) -> None: ...


def find_topology(url: RedisUrl) -> Topology:
    """Connect, and detect whether the URL names one server, Sentinels or a cluster."""
    try:
        if url.master_name:
            return _Sentinels(url, url.master_name)
        address, info = _first_to_answer(url)
        if "sentinel_masters" in info:
            raise InvalidInput(f"{address} is a Sentinel: use redis+sentinel://{address}/NAME")
        if info.get("cluster_enabled") == "1":
            return _Cluster(url, address)
    except FAILURES as failure:
        servers = ", ".join(map(str, url.addresses))
        reason = url.without_passwords(str(failure))
        raise StoreUnavailable(f"Redis at {servers} failed: {reason}") from None
    if len(url.addresses) > 1:
        raise InvalidInput(f"the store's URL names several servers, but {address} is in no cluster")
    if info.get("role") == "slave":
        raise StoreUnavailable(f"Redis at {address} is a replica: give the URL of its master")
    return _OneServer(address)


def _first_to_answer(url: RedisUrl) -> tuple[Address, dict[str, str]]:
    failures = []
    for address in url.addresses:
        try:
            with closing(Node(address, url)) as node:
                return address, node.info()
        except StoreUnavailable as failure:
            failures.append(str(failure))
    raise StoreUnavailable("; ".join(failures))


class _OneServer(Topology):
    def __init__(self, address: Address) -> None:
        self._address = address

    def master_of(self, key: str) -> Address:
        return self._address

    def masters(self) -> list[Address]:
        return [self._address]

    def replicas(self) -> list[Address]:
        return []

    def report_failure(self, address: Address) -> None:
        """Do nothing: there is no other server to turn to."""

    def close(self) -> None:
        """Do nothing: no connection is held."""


class _Discovered(Topology):
    """A topology that rediscovers its masters on a background thread, so no request waits."""

    def __init__(self, client: Any, at_least_every: float | None) -> None:
        self._client = client
        self._last_failed: Address | None = None
        self._wake = threading.Event()
        self._closed = False
        threading.Thread(target=self._keep_discovering, args=(at_least_every,), daemon=True).start()

    def report_failure(self, address: Address) -> None:
        self._last_failed = address
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    @abstractmethod
    def _discover(self) -> None: ...

    def _keep_discovering(self, at_least_every: float | None) -> None:
        with closing(self._client):
            while not self._closed:
                self._wake.wait(at_least_every)
                self._wake.clear()
                if not self._closed:
                    with suppress(*FAILURES):  # the commands that fail meanwhile report it
                        self._discover()
                    time.sleep(_SECONDS_BETWEEN_DISCOVERIES)


class _Sentinels(_Discovered):
    def __init__(self, url: RedisUrl, name: str) -> None:
        options = url.of_sentinels().options
        options["ssl"] = bool(options.pop("connection_class", None))
        client = redis.Sentinel(url.addresses, sentinel_kwargs=options)
        self._name = name
        try:
            self._master = Address(*client.discover_master(name))
        except MasterNotFoundError:
            reasons = "; ".join(_why_no_master(url, address) for address in url.addresses)
            raise StoreUnavailable(f"no Sentinel names a master: {reasons}") from None
        # Poll: a replaced master can go on taking writes, which are lost, without any error.
        super().__init__(client, at_least_every=0.4)

    def master_of(self, key: str) -> Address:
        return self._master

    def masters(self) -> list[Address]:
        return [self._master]

    def replicas(self) -> list[Address]:
        return [Address(*each) for each in self._client.discover_slaves(self._name)]

    def _discover(self) -> None:
        self._master = Address(*self._client.discover_master(self._name))


def _why_no_master(url: RedisUrl, address: Address) -> str:
    """One short reason why a Sentinel names no master. redis-py's runs to 1,000 characters."""
    try:
        with closing(Node(address, url.of_sentinels())) as node:
            node.call("SENTINEL", "MASTER", url.master_name or "")
    except StoreUnavailable as failure:
        return url.without_passwords(str(failure))
    return f"{address} takes it to be down"


class _Cluster(_Discovered):
    clustered = True

    def __init__(self, url: RedisUrl, address: Address) -> None:
        options = {name: value for name, value in url.options.items() if name != "db"}
        self._by_slot: dict[int, Address] = {}
        super().__init__(redis.RedisCluster(*address, **options), at_least_every=None)

    def master_of(self, key: str) -> Address:
        known, slot = self._by_slot, key_slot(key.encode())
        if (address := known.get(slot)) is None:
            address = known[slot] = _address(self._client.nodes_manager.get_node_from_slot(slot))
        return address

    def masters(self) -> list[Address]:
        return list(map(_address, self._client.get_primaries()))

    def replicas(self) -> list[Address]:
        return list(map(_address, self._client.get_replicas()))

    def _discover(self) -> None:
        self._client.nodes_manager.initialize(last_failed_node_name=str(self._last_failed))
        self._by_slot = {}


def _address(node: ClusterNode) -> Address:
    return Address(node.host, node.port)
