"""The head of the catalogue, and noticing when Redis has lost some that this process had seen.

Histories name items by code, and the next new item gets the next code. After a failover that lost
new items, their codes would go to others, and histories and workers would name the wrong item.
Two things prevent that: a process that has seen a lost write can write no more (here), and the
lost codes are retired (in `items`).
"""

import re
import threading
from typing import NamedTuple

from foldin.core.store.redis.node import Command
from foldin.core.store.redis.router import Router


class Stamp(NamedTuple):
    version: int = 0
    codes: int = 0
    """How many have been given out."""
    replication_id: str = "none"
    """The replication id of the server that wrote this version. A promotion or a restart draws
    a new one, so the last version that Redis holds of each replication_id tells what has survived."""

    def __str__(self) -> str:
        return f"{self.version} {self.codes} {self.replication_id}"


class Head:
    def __init__(self, router: Router, key: str) -> None:
        self.key = key
        self.query: Command = ("HGET", key, "stamp")
        self.seen = Stamp()
        """At or beyond all that this process has read of the catalogue."""
        self._router = router
        self._reply: bytes | None = None
        self._lock = threading.Lock()

    def advance(self, reply: bytes | None) -> bool:
        """Take in the reply to `query`. False, from then on, once Redis lacks what was `seen`."""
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

    def current_replication_id(self) -> str:
        replication = self._router.node_of(self.key).call("INFO", "replication").decode()
        return "".join(re.findall(r"master_replid:(\w+)", replication)) or "unnamed"


def _parse(reply: bytes | None) -> Stamp:
    if reply is None:
        return Stamp()
    version, codes, replication_id = reply.split()
    return Stamp(int(version), int(codes), replication_id.decode())
