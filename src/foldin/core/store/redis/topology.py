"""Which server holds a key, and how many replicas must have a write to it."""

import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from foldin.core.errors import StoreUnavailable
from foldin.core.store.redis.node import Node
from foldin.core.store.redis.url import Address, RedisUrl

_SECONDS_BETWEEN_DISCOVERIES = 0.1
_MAX_LAG_SECONDS = 2
"""A replica reports to its master each second."""


class Topology(ABC):
    """The masters and replicas of a Redis deployment.

    They are discovered at once, and then again on a background thread, so that no request waits.
    """

    clustered = False
    """Whether the keys of one command must share a hash tag."""

    def __init__(self, poll_seconds: float) -> None:
        self._last_failed: Address | None = None
        self._nodes: dict[Address, Node] = {}
        self._wake = threading.Event()
        self._closed = False
        try:
            self._discover()
        except BaseException:
            self._disconnect()
            raise
        threading.Thread(target=self._keep_discovering, args=(poll_seconds,), daemon=True).start()

    @abstractmethod
    def master_of(self, key: str) -> Address: ...

    @abstractmethod
    def masters(self) -> list[Address]: ...

    @abstractmethod
    def replicas(self) -> list[Address]:
        """The replicas that a failover could promote."""

    @abstractmethod
    def replica_count(self, master: Address) -> int:
        """How many replicas must have a write to this master, so that no failover loses it.

        A replica that has just left must still count, since it may have been promoted.
        """

    def report_failure(self, address: Address) -> None:
        """Note that a server has failed or is no longer a master, to prompt a new discovery."""
        self._last_failed = address
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    @abstractmethod
    def _discover(self) -> None:
        """Ask for the current servers. Raises `StoreUnavailable` if none can tell."""

    def _node(self, address: Address, url: RedisUrl) -> Node:
        return self._nodes.setdefault(address, Node(address, url))

    def _keep_discovering(self, poll_seconds: float) -> None:
        while not self._closed:
            self._wake.wait(poll_seconds)
            self._wake.clear()
            if not self._closed:
                with suppress(StoreUnavailable):  # the commands that fail meanwhile report it
                    self._discover()
                time.sleep(_SECONDS_BETWEEN_DISCOVERIES)
        self._disconnect()

    def _disconnect(self) -> None:
        for node in [*self._nodes.values()]:
            node.close()


def count_online_replicas(info: dict[str, str]) -> int:
    """Count the replicas that are following a master now, given its `INFO replication`."""
    replicas = [
        dict(field.partition("=")[::2] for field in value.split(","))
        for name, value in info.items()
        if name.removeprefix("slave").isdigit()
    ]
    return sum(
        each.get("state") == "online"
        and each.get("port") != "0"  # a tool, such as `redis-cli --rdb`
        and int(each.get("lag", 0)) <= _MAX_LAG_SECONDS
        for each in replicas
    )
