"""The connection to Redis: batches of commands, never re-sent, with errors that keep secrets."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.connection import parse_url

from core.errors import InvalidInput, StoreUnavailable

Command = tuple[str | bytes | int | memoryview, ...]

_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 4}
_FIXED: dict[str, Any] = {
    "protocol": 2,
    "decode_responses": False,
    "max_connections": 10_000,  # each thread needs one at most
}


class CommandRefused(StoreUnavailable):
    """Redis answered, with an error."""


class Link:
    def __init__(self, url: str) -> None:
        try:
            options = _options(url)
            self._pool = redis.ConnectionPool(**(_TIMEOUTS | options | _FIXED))
            self._pool.make_connection()  # does not connect, but rejects unknown options
        except (ValueError, TypeError, redis.RedisError):
            raise InvalidInput(
                "the store's URL must look like redis://[[user]:password@]host[:port][/database], "
                "with any special characters in the password percent-encoded"
            ) from None
        self.address = f"{options['host']}:{options.get('port', 6379)}"
        self._password: str | None = options.get("password")

    def call(self, *command: str | bytes | int | memoryview) -> Any:
        return self.batch([command])[0]

    def batch(self, commands: Sequence[Command]) -> list[Any]:
        """The raw replies, after one round trip. Other clients may be served in between.

        This works on the connection itself, which neither retries nor converts replies.
        """
        try:
            connection: Any = self._pool.get_connection()
            try:
                connection.send_packed_command(connection.pack_commands(commands))
                return [connection.read_response() for _ in commands]
            except BaseException:
                connection.disconnect()  # or the next caller would read our replies
                raise
            finally:
                self._pool.release(connection)
        except redis.OutOfMemoryError:
            raise CommandRefused(f"Redis at {self.address} is full: raise its maxmemory") from None
        except redis.ResponseError as error:
            raise CommandRefused(self._describe(error)) from None
        except (redis.RedisError, OSError) as error:
            raise StoreUnavailable(self._describe(error)) from None

    def close(self) -> None:
        self._pool.disconnect()

    def _describe(self, error: Exception) -> str:
        reason = str(error).replace(self._password, "***") if self._password else error
        return f"Redis at {self.address} failed: {reason}"


def _options(url: str) -> dict[str, Any]:
    # An unescaped "/", "?" or "#" in a password would make a part of it the host or the port.
    parts = urlsplit(url)
    if not parts.hostname or not re.fullmatch(r"/?\d*", parts.path) or parts.fragment:
        raise ValueError
    if "@" in parts.query:
        raise ValueError
    return dict(parse_url(url))  # type: ignore[no-untyped-call]
