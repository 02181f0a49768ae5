"""The connections to one Redis server. They neither re-send a command nor convert a reply.

redis-py opens each: TCP, TLS, the login and the database. After that hiredis packs and parses on
the bare socket, since redis-py's pool and reader would take more time than the round trip.
"""

import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import hiredis
import redis
from redis.connection import DefaultParser

from foldin.core.errors import StoreUnavailable
from foldin.core.store.redis.url import Address, RedisUrl

type Command = tuple[str | bytes | int | memoryview, ...]

FAILURES = (redis.RedisError, redis.RedisClusterException, hiredis.HiredisError, OSError)

_MAX_UNCHECKED_IDLE_SECONDS = 0.1
"""A connection that has been idle for longer is checked before use.

The check is a system call, after which the thread must wait for the GIL again.
"""
_BYTES_PER_READ = 65_536


class CommandRefused(StoreUnavailable):
    """Redis answered, with an error."""


class _RawConnection:
    """The socket of a connection that redis-py opened, with a hiredis parser."""

    def __init__(self, opened: Any) -> None:
        self._opened = opened
        self._socket: socket.socket = opened._sock
        self._reader = hiredis.Reader(replyError=DefaultParser.parse_error)
        self._used_at = 0.0

    def is_open(self) -> bool:
        with suppress(redis.ConnectionError):
            if (
                time.monotonic() - self._used_at < _MAX_UNCHECKED_IDLE_SECONDS
                or not self._opened.can_read()
            ):
                return True
        self.close()
        return False

    def send(self, commands: Sequence[Any]) -> None:
        self._socket.sendall(b"".join(map(hiredis.pack_command, commands)))

    def receive(self, count: int) -> list[Any]:
        replies: list[Any] = []
        while len(replies) < count:
            if not (data := self._socket.recv(_BYTES_PER_READ)):
                raise ConnectionError("it closed the connection")
            self._reader.feed(data)
            while (reply := self._reader.gets()) is not False:
                replies.append(reply)
        self._used_at = time.monotonic()
        return replies

    def close(self) -> None:
        self._opened.disconnect()


type Sent = _RawConnection | Exception
"""The connection on which replies will arrive, or the error that sending met."""


class Node:
    """A thread-safe pool of connections to one server."""

    def __init__(self, address: Address, url: RedisUrl) -> None:
        self.address = address
        self.connects = 0
        self._url = url
        self._options = url.options | address._asdict()
        self._connection_class = self._options.pop("connection_class", redis.Connection)
        self._idle: list[_RawConnection] = []

    def call(self, *command: str) -> Any:
        (reply,) = self.receive(self.send([command]), 1)
        if isinstance(reply, Exception):
            raise self.explain(reply)
        return reply

    def info(self) -> dict[str, str]:
        return dict(line.partition(":")[::2] for line in self.call("INFO").decode().splitlines())

    def send(self, commands: Sequence[Command]) -> Sent:
        """Send commands without waiting. Pass the result to `receive`."""
        connection = None
        try:
            connection = self._connection()
            connection.send(commands)
        except FAILURES as failure:
            if connection:
                connection.close()
            return failure
        return connection

    def receive(self, sent: Sent, count: int) -> list[Any]:
        """The raw replies, with an exception in the place of each that is an error or is lost."""
        if isinstance(sent, Exception):
            return [sent] * count
        try:
            replies = sent.receive(count)
        except FAILURES as failure:
            sent.close()
            return [failure] * count
        self._idle.append(sent)
        return replies

    def explain(self, error: Exception) -> StoreUnavailable:
        """Convert a Redis error to a `StoreUnavailable` whose message holds no password."""
        if isinstance(error, redis.OutOfMemoryError):
            return CommandRefused(f"Redis at {self.address} is full: raise its maxmemory")
        kind = CommandRefused if isinstance(error, redis.ResponseError) else StoreUnavailable
        return kind(f"Redis at {self.address} failed: {self._url.without_passwords(str(error))}")

    def close(self) -> None:
        """Close the idle connections. The next command connects again."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _connection(self) -> _RawConnection:
        with suppress(IndexError):
            if (idle := self._idle.pop()).is_open():
                return idle
        opened = self._connection_class(**self._options)
        opened.connect()
        self.connects += 1
        return _RawConnection(opened)
