"""A Redis master and its replicas, as Sentinel names them."""

from contextlib import suppress
from typing import NamedTuple

from foldin.core.errors import StoreUnavailable
from foldin.core.store.redis.node import Node
from foldin.core.store.redis.topology import Topology, count_online_replicas
from foldin.core.store.redis.url import Address, RedisUrl

_POLL_SECONDS = 0.4
_MAX_PING_MILLISECONDS = 1_000

type _Instance = dict[str, str]
"""What a Sentinel knows of a replica, or of another Sentinel."""


class _View(NamedTuple):
    """One Sentinel's view of the deployment."""

    master: Address
    replicas: list[_Instance]
    """Those that a failover could promote."""
    has_majority: bool
    """Whether it reaches most Sentinels. If not, they may fail over without its knowledge."""


class Sentinels(Topology):
    def __init__(self, url: RedisUrl, name: str) -> None:
        self._url = url
        self._name = name
        self._sentinels = list(url.addresses)
        self._master: Address | None = None
        self._replica_counts: dict[Address, int] = {}
        """A replaced master keeps its count, for the writes that are on their way to it."""
        super().__init__(_POLL_SECONDS)

    def master_of(self, key: str) -> Address:
        return self._view.master

    def masters(self) -> list[Address]:
        return [self._view.master]

    def replicas(self) -> list[Address]:
        return list(map(_address, self._view.replicas))

    def replica_count(self, master: Address) -> int:
        return self._replica_counts[master]

    def _discover(self) -> None:
        view = self._best_view()
        self._replica_counts[view.master] = self._count_replicas(view)
        self._view, self._master = view, view.master

    def _count_replicas(self, view: _View) -> int:
        """Count each replica from its first sync with this master until Sentinel finds it down."""
        count = sum(map(_has_synced, view.replicas))
        if view.master == self._master:
            count = max(count, self._replica_counts[view.master])
        if count < len(view.replicas):  # Sentinel learns of a sync up to 10 s late
            with suppress(StoreUnavailable):
                info = self._node(view.master, self._url).info("replication")
                count = max(count, count_online_replicas(info))
        return min(count, len(view.replicas))

    def _best_view(self) -> _View:
        """The view of the first Sentinel that has a majority, or else of the first that answers."""
        views, failures = [], []
        for address in list(self._sentinels):
            try:
                view = _ask(self._node(address, self._url.of_sentinels()), self._name)
            except StoreUnavailable as failure:
                failures.append(self._url.without_passwords(str(failure)))
                continue
            if view.has_majority:
                self._sentinels.sort(key=address.__ne__)  # the next discovery starts with it
                return view
            views.append(view)
        if not views:
            raise StoreUnavailable(f"no Sentinel names a master: {'; '.join(failures)}")
        return views[0]


def _ask(sentinel: Node, name: str) -> _View:
    # The master comes last, so that a replaced one is never paired with its successor's replicas.
    replicas, peers = (_instances(sentinel, kind, name) for kind in ("REPLICAS", "SENTINELS"))
    # Only this command names the new master from its promotion on. SENTINEL MASTER lags by seconds.
    if not (named := sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)):
        raise StoreUnavailable(f"{sentinel.address} no longer monitors it")
    master = Address(named[0].decode(), int(named[1]))
    has_majority = 2 * (1 + sum(map(_is_reachable, peers))) > 1 + len(peers)
    promotable = [
        each
        for each in replicas
        if _address(each) != master and not (has_majority and "s_down" in each["flags"])
    ]
    return _View(master, promotable, has_majority)


def _instances(sentinel: Node, kind: str, name: str) -> list[_Instance]:
    return [
        dict(zip(map(bytes.decode, each[::2]), map(bytes.decode, each[1::2]), strict=True))
        for each in sentinel.call("SENTINEL", kind, name)
    ]


def _is_reachable(peer: _Instance) -> bool:
    flags = set(peer["flags"].split(","))
    is_late = int(peer["last-ping-sent"]) > _MAX_PING_MILLISECONDS
    return not is_late and not flags & {"s_down", "disconnected"}


def _has_synced(replica: _Instance) -> bool:
    """Whether its link to the master is up, or has been. Only then has it a time of going down."""
    return replica["master-link-status"] == "ok" or int(replica["master-link-down-time"]) > 0


def _address(instance: _Instance) -> Address:
    return Address(instance["ip"], int(instance["port"]))
