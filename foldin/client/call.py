"""One call to the service, described apart from how it is sent."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, cast
from urllib.parse import quote
from uuid import UUID

import httpx

from foldin.client.arguments import Id
from foldin.client.errors import InvalidRequest, error_of


@dataclass(frozen=True)
class Call[Reply]:
    method: str
    path: str
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        return http.build_request(
            self.method,
            self.path,
            params={name: _parameter(name, value) for name, value in given(self.query).items()},
            content=None if self.body is None else _json(self.body),
        )

    def result(self, reply: httpx.Response) -> Reply:
        if not reply.is_success:
            raise error_of(reply)
        return cast(Reply, reply.json() if reply.content else None)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def checked(some_id: Id) -> str:
    """For an id in a URL, where a missing one or `..` would make it a call to something else."""
    if some_id is None or str(some_id) in ("", ".", ".."):
        raise InvalidRequest(f"an id cannot be {some_id!r}")
    return str(some_id)


def segment(some_id: Id) -> str:
    return quote(checked(some_id), safe="")


def _parameter(name: str, value: Any) -> Any:
    if name in ("where", "boost"):
        return _json(value)
    return list(value) if isinstance(value, Collection) and not isinstance(value, str) else value


def _json(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _plain(value: object) -> object:
    """What JSON makes of the values that come out of databases and data frames."""
    match value:
        case datetime():  # one with no zone is local time, as everywhere in Python
            return (value if value.tzinfo else value.astimezone()).isoformat()
        case date() | UUID():
            return str(value)
        case Integral():
            return int(value)
        case Real() | Decimal():
            return float(value)
        case Mapping():
            return dict(value)
        case Collection() if not isinstance(value, bytes):
            return list(value)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
