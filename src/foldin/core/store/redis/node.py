"""The connections to one Redis server. They neither re-send a command nor convert a reply.

hiredis packs and parses on a bare socket, since redis-py's pool and reader would take more time
than the round trip.
"""

import select
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import hiredis
import redis
from redis.connection import DefaultParser

from foldin.core.errors import StoreUnavailable
from foldin.core.store.redis.sockets import open_socket
from foldin.core.store.redis.url import Address, RedisUrl

type Command = tuple[str | bytes | int | memoryview, ...]

FAILURES = (redis.RedisError, hiredis.HiredisError, OSError)

_MAX_UNCHECKED_IDLE_SECONDS = 0.1
"""A connection that has been idle for longer is checked before use.

The check is a system call, after which the thread must wait for the GIL again.
"""
_BYTES_PER_READ = 65_536


class CommandRefused(StoreUnavailable):
    """Redis answered, with an error."""


class _RawConnection:
    """A socket with a hiredis parser."""

    def __init__(self, opened: socket.socket) -> None:
        self._socket = opened
        self._reader = hiredis.Reader(replyError=DefaultParser.parse_error)
        self._used_at = 0.0

    def is_open(self) -> bool:
        if time.monotonic() - self._used_at < _MAX_UNCHECKED_IDLE_SECONDS:
            return True
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        if not poll.poll(0):  # an idle connection has nothing to read but its end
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
        self._socket.close()


type Sent = _RawConnection | Exception
"""The connection on which replies will arrive, or the error that sending met."""


class Node:
    """A thread-safe pool of connections to one server."""

    def __init__(self, address: Address, url: RedisUrl) -> None:
        self.address = address
        self.connects = 0
        self._url = url
        self._idle: list[_RawConnection] = []

    def call(self, *command: str) -> Any:
        (reply,) = self.receive(self.send([command]), 1)
        if isinstance(reply, Exception):
            raise self.explain(reply)
        return reply

    def info(self, *sections: str) -> dict[str, str]:
        lines = self.call("INFO", *sections).decode().splitlines()
        return dict(line.partition(":")[::2] for line in lines)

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
        connection = _RawConnection(open_socket(self.address, self._url))
        try:
            for command in _handshake(self._url):
                connection.send([command])
                if isinstance(reply := connection.receive(1)[0], Exception):
                    raise reply
        except BaseException:
            connection.close()
            raise
        self.connects += 1
        return connection


def _handshake(url: RedisUrl) -> Iterator[Command]:
    """The commands that log in, name the connection and choose the database."""
    username, password = url.options.get("username"), url.options.get("password")
    if username:
        yield ("AUTH", username, password or "")
    elif password:
        yield ("AUTH", password)
    if name := url.options.get("client_name"):
        yield ("CLIENT", "SETNAME", name)
    if database := url.options.get("db"):
        yield ("SELECT", database)
