"""The connections to one Redis server. They neither re-send a command nor convert a reply."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import redis
from hiredis import pack_command

from core.errors import StoreUnavailable
from core.store.redis.url import Address, RedisUrl

Command = tuple[str | bytes | int | memoryview, ...]

FAILURES = (redis.RedisError, redis.RedisClusterException, OSError)

_TRUSTED_SECONDS = 0.1
"""A connection that has been idle for longer is checked first, which takes a system call."""


class CommandRefused(StoreUnavailable):
    """Redis answered, with an error."""


class Node:
    """Any thread may use it. redis-py's own pool would cost more than a round trip does."""

    def __init__(self, address: Address, url: RedisUrl) -> None:
        self.address = address
        self.connects = 0
        self._url = url
        self._options = url.options | address._asdict()
        self._connection_class = self._options.pop("connection_class", redis.Connection)
        self._idle: list[tuple[Any, float]] = []

    def call(self, *command: str) -> Any:
        (reply,) = self.receive(self.send([command]), 1)
        if isinstance(reply, Exception):
            raise self.explain(reply)
        return reply

    def info(self) -> dict[str, str]:
        return dict(line.partition(":")[::2] for line in self.call("INFO").decode().splitlines())

    def send(self, commands: Sequence[Command]) -> Any:
        """Returns what `receive` needs: the connection, or what went wrong with it."""
        try:
            connection = self._connection()
            connection.send_packed_command([b"".join(map(pack_command, commands))], False)  # type: ignore[arg-type]
        except FAILURES as failure:
            return failure
        return connection

    def receive(self, connection: Any, count: int) -> list[Any]:
        """The raw replies, with an exception in the place of each that is an error or is lost."""
        if isinstance(connection, Exception):
            return [connection] * count
        replies = []
        for _ in range(count):
            try:
                replies.append(connection.read_response())
            except redis.ResponseError as refusal:
                replies.append(refusal)
            except FAILURES as failure:
                connection.disconnect()  # or the next caller would read our replies
                return [failure] * count
        self._idle.append((connection, time.monotonic()))
        return replies

    def explain(self, error: Exception) -> StoreUnavailable:
        if isinstance(error, redis.OutOfMemoryError):
            return CommandRefused(f"Redis at {self.address} is full: raise its maxmemory")
        kind = CommandRefused if isinstance(error, redis.ResponseError) else StoreUnavailable
        return kind(f"Redis at {self.address} failed: {self._url.without_passwords(str(error))}")

    def close(self) -> None:
        """The next command connects again."""
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].disconnect()

    def _connection(self) -> Any:
        with suppress(IndexError, redis.ConnectionError):  # none is idle, or Redis has closed it
            connection, since = self._idle.pop()
            if time.monotonic() - since < _TRUSTED_SECONDS or not connection.can_read():
                return connection
        connection = self._connection_class(**self._options)
        connection.connect()
        self.connects += 1
        return connection
