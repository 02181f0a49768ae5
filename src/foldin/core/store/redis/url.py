"""Parses Redis URLs: what redis-py accepts, plus several hosts and Sentinel's parts."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import redis
from redis.connection import parse_url

from foldin.core.errors import InvalidInput

_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 4}
_SHAPES = (
    "the store's URL must look like redis://[[user]:password@]host[:port][/database] or "
    "redis+sentinel://[[user]:password@]host[:port][,host[:port]…]/name[/database], "
    "with any special characters in a password percent-encoded"
)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class RedisUrl:
    addresses: list[Address]
    """The Sentinels if there is a `master_name`, or else the Redis servers."""
    master_name: str | None
    options: dict[str, Any] = field(repr=False)
    """The arguments of a redis-py connection, with `connection_class` unless it is the default."""
    sentinel_login: dict[str, str | None] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> RedisUrl:
        try:
            return cls._parse(url)
        except InvalidInput:
            raise
        except ValueError, TypeError, redis.RedisError:
            raise InvalidInput(_SHAPES) from None

    @property
    def uses_tls(self) -> bool:
        return "connection_class" in self.options

    def of_sentinels(self) -> RedisUrl:
        """The URL for the Sentinels: the same transport, with their own login and no database."""
        shared = ("socket_", "ssl_", "connection_class")
        options = {name: value for name, value in self.options.items() if name.startswith(shared)}
        return replace(self, options=options | self.sentinel_login)

    def without_passwords(self, text: str) -> str:
        passwords = filter(None, (self.options.get("password"), self.sentinel_login["password"]))
        for password in sorted(passwords, key=len, reverse=True):
            text = text.replace(password, "***")
        return text

    @classmethod
    def _parse(cls, url: str) -> RedisUrl:
        parts = urlsplit(url)
        scheme, _, sentinel = parts.scheme.partition("+")
        login, _, hosts = parts.netloc.rpartition("@")
        name, _, database = parts.path[1:].partition("/") if sentinel else ("", "", parts.path[1:])
        # An unescaped "/", "?" or "#" in a password would make a part of it the host or the port.
        if "@" in parts.path + parts.query or parts.fragment or not re.fullmatch(r"\d*", database):
            raise ValueError
        options = parse_url(f"{scheme}://{login}@/{database}?{parts.query}")  # type: ignore[no-untyped-call]
        sentinel_login = {
            part: options.pop(f"sentinel_{part}", None) for part in ("username", "password")
        }
        if sentinel and not name:
            raise ValueError
        options = _TIMEOUTS | options
        addresses = [_address(host, 26379 if sentinel else 6379) for host in hosts.split(",")]
        _check_options(options)
        return cls(addresses, unquote(name) or None, options, sentinel_login)


def _check_options(options: dict[str, Any]) -> None:
    if options.get("ssl_validate_ocsp") or options.get("ssl_validate_ocsp_stapled"):
        raise InvalidInput("foldin does not check certificates by OCSP: remove those URL options")
    given = dict(options)
    try:
        given.pop("connection_class", redis.Connection)(**given)  # which does not connect
    except TypeError:
        raise InvalidInput(
            "a redis:// URL takes only the options of one redis-py connection, such as "
            "socket_timeout, and none of a pool, such as max_connections"
        ) from None


def _address(text: str, usual_port: int) -> Address:
    parts = urlsplit(f"//{text}")
    if not parts.hostname:
        raise ValueError
    return Address(parts.hostname, parts.port or usual_port)
