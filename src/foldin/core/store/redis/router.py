"""Routes batches of commands to the Redis servers that hold their keys."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import redis
from redis.exceptions import AskError, ClusterDownError, MovedError, TryAgainError

from foldin.core.errors import StoreUnavailable
from foldin.core.store.redis.detection import find_topology
from foldin.core.store.redis.node import Command, Node, Sent
from foldin.core.store.redis.url import Address, RedisUrl

_FIRST_KEY: dict[object, int] = {"EVAL": 3, "XREAD": 4}
_RESHARDING_SECONDS = 2.0
_RESHARDING_PAUSE = 0.01
_REPLICA_MILLISECONDS = 2_000


class CommandRouter:
    """Sends commands to the right masters, and follows a cluster's redirections.

    A command is sent again only where a cluster has answered that it did not run it.
    """

    def __init__(self, url: RedisUrl, wait_for_replicas: int | None) -> None:
        self.topology = find_topology(url)
        self.clustered = self.topology.clustered
        self._url = url
        self._replicas = wait_for_replicas
        self._nodes: dict[Address, Node] = {}

    @property
    def connects(self) -> int:
        """How many connections have been opened. It grows at each failover."""
        return sum([node.connects for node in [*self._nodes.values()]])

    @property
    def waits_for_replicas(self) -> bool:
        """Whether a commit to any master waits."""
        return any(map(self._replicas_of, self.topology.masters()))

    def call(self, *command: str | bytes | int | memoryview) -> Any:
        """Run one command and return its raw reply."""
        return self.batch([command])[0]

    def commit(self, commands: Sequence[Command]) -> list[Any]:
        """Run a batch of writes, and wait until their masters' replicas have them."""
        return self.batch(commands, wait=True)

    def batch(self, commands: Sequence[Command], *, wait: bool = False) -> list[Any]:
        """Pipeline commands in one round trip, and return the raw replies. It is not atomic."""
        if not commands:
            return []
        if self.clustered:
            return self._scatter(commands, wait)
        node = self.node_of("")
        replicas = self._replicas_of(node.address) if wait else 0
        replies = _receive(node, _send(node, commands, replicas), len(commands), replicas)
        for reply in replies:
            if isinstance(reply, Exception):
                raise self._failure(node, reply)
        return replies

    def get(self, keys: Sequence[str]) -> list[bytes | None]:
        """Read many string keys, which may lie on different masters."""
        if self.clustered or not keys:
            return self.batch([("GET", key) for key in keys])
        return list(self.call("MGET", *keys))

    def node_of(self, key: str) -> Node:
        return self._node(self.topology.master_of(key))

    def close(self) -> None:
        self.topology.close()
        for node in [*self._nodes.values()]:
            node.close()

    def _replicas_of(self, master: Address) -> int:
        """How many replicas must have a write to this master."""
        return self.topology.replica_count(master) if self._replicas is None else self._replicas

    def _scatter(self, commands: Sequence[Command], wait: bool) -> list[Any]:
        """Run a batch on a cluster, sending to every master before waiting for any."""
        rows_of: defaultdict[Node, list[int]] = defaultdict(list)
        for row, command in enumerate(commands):
            rows_of[self.node_of(str(command[_FIRST_KEY.get(command[0], 1)]))].append(row)
        replicas = {node: self._replicas_of(node.address) if wait else 0 for node in rows_of}
        asked = [
            (node, rows, _send(node, [commands[row] for row in rows], replicas[node]))
            for node, rows in rows_of.items()
        ]
        received = [
            (node, rows, _receive(node, sent, len(rows), replicas[node]))
            for node, rows, sent in asked
        ]
        replies: list[Any] = [None] * len(commands)
        for node, rows, node_replies in received:
            for row, reply in zip(rows, node_replies, strict=True):
                if isinstance(reply, Exception):
                    reply = self._follow(commands[row], node, reply, wait)
                replies[row] = reply
        return replies

    def _follow(self, command: Command, node: Node, reply: Any, wait: bool) -> Any:
        """Retry a command after MOVED or ASK, or TRYAGAIN while its keys are on two servers."""
        home, until = node, time.monotonic() + _RESHARDING_SECONDS
        while isinstance(reply, AskError | TryAgainError) and time.monotonic() < until:
            commands = [command]
            if isinstance(reply, TryAgainError):
                time.sleep(_RESHARDING_PAUSE)
                node = home
            elif isinstance(reply, MovedError):
                self.topology.report_failure(node.address)
                node = home = self._node(Address(reply.host or node.address.host, reply.port))
            else:
                node = self._node(Address(reply.host or node.address.host, reply.port))
                commands.insert(0, ("ASKING",))
            replicas = self._replicas_of(node.address) if wait else 0
            reply = _receive(node, _send(node, commands, replicas), len(commands), replicas)[-1]
        if isinstance(reply, Exception):
            raise self._failure(node, reply)
        return reply

    def _failure(self, node: Node, error: Exception) -> StoreUnavailable:
        """Convert an error for the caller. If the server is down or demoted, tell the topology."""
        if isinstance(error, StoreUnavailable):  # too few replicas, as when one was promoted
            self.topology.report_failure(node.address)
            return error
        is_demoted = isinstance(error, redis.ReadOnlyError | ClusterDownError)
        if is_demoted or not isinstance(error, redis.ResponseError):
            node.close()  # its idle connections are stale too, and its DNS name may have moved
            self.topology.report_failure(node.address)
        return node.explain(error)

    def _node(self, address: Address) -> Node:
        return self._nodes.get(address) or self._nodes.setdefault(address, Node(address, self._url))


def _send(node: Node, commands: Sequence[Command], replicas: int) -> Sent:
    wait = ("WAIT", replicas, _REPLICA_MILLISECONDS)
    return node.send([*commands, wait] if replicas else commands)


def _receive(node: Node, sent: Sent, count: int, replicas: int) -> list[Any]:
    if not replicas:
        return node.receive(sent, count)
    *replies, reached = node.receive(sent, count + 1)
    if isinstance(reached, int):
        if reached >= replicas:
            return replies
        reached = StoreUnavailable(
            f"Redis at {node.address} passed the write on to {reached} of the {replicas} replicas "
            "that must have it"
        )
    return [reply if isinstance(reply, Exception) else reached for reply in replies]
