"""Tracks the catalogue's latest version, to detect when Redis loses item writes.

Histories name items by code, and each new item gets the next code. If a failover lost new items,
their codes would go to others, and histories and workers would name the wrong item. Two things
prevent that: a process that has read a lost write cannot write until it recovers (here), and the
lost codes get tombstones (in `items`).
"""

import secrets
import threading
from typing import NamedTuple

from foldin.core.store.redis.node import Command
from foldin.core.store.redis.router import CommandRouter


class Stamp(NamedTuple):
    """The state of the catalogue after a write, as stored in the head's `stamp` field."""

    version: int = 0
    codes: int = 0
    """How many item codes have been assigned."""
    replication_id: str = "none"
    """The replication id of the server that wrote this version, and a random id of the catalogue.

    A promotion or a restart changes the first, and emptying Redis the second. The head keeps the
    last version written under each pair, which shows what has survived.
    """

    def __str__(self) -> str:
        return f"{self.version} {self.codes} {self.replication_id}"


class Head:
    """The catalogue's head key, and the newest stamp that this process has read from it."""

    def __init__(self, router: CommandRouter, key: str) -> None:
        self.key = key
        self.query: Command = ("HGET", key, "stamp")
        self.seen = Stamp()
        """At least as new as everything that this process has read of the catalogue."""
        self._router = router
        self._reply: bytes | None = None
        self._lock = threading.Lock()

    def advance(self, reply: bytes | None) -> bool:
        """Update `seen` from a reply to `query`.

        Returns False, then and on every later call, if Redis has lost the version in `seen`.
        """
        if reply == self._reply:
            return True
        with self._lock:
            stamp = _parse(reply)
            if (
                stamp.replication_id != self.seen.replication_id
                or stamp.version < self.seen.version
            ):
                reply, survived = self._router.call(
                    "HMGET", self.key, "stamp", self.seen.replication_id
                )
                if int(survived or 0) < self.seen.version:
                    return False
            self.seen, self._reply = _parse(reply), reply
        return True

    def next_replication_id(self, last: Stamp) -> str:
        """The `replication_id` of the next stamp."""
        server = self._router.node_of(self.key).info("replication").get("master_replid", "unnamed")
        catalogue = last.replication_id.partition(".")[2] if last.version else secrets.token_hex(8)
        return f"{server}.{catalogue}" if catalogue else server


def _parse(reply: bytes | None) -> Stamp:
    if reply is None:
        return Stamp()
    version, codes, replication_id = reply.split()
    return Stamp(int(version), int(codes), replication_id.decode())
