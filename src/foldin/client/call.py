"""Builds an HTTP request from a call, and reads its reply."""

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
    """One call to the service, independent of how it is sent. `Reply` is its result's type."""

    method: str
    path: str
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        return http.build_request(
            self.method,
            self.path,
            params={
                name: _parameter(name, value) for name, value in without_none(self.query).items()
            },
            content=None if self.body is None else _json(self.body),
        )

    def result(self, reply: httpx.Response) -> Reply:
        if not reply.is_success:
            raise error_of(reply)
        return cast(Reply, reply.json() if reply.content else None)


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def checked_id(some_id: Id) -> str:
    """Refuses an id that would turn a URL into another route's: None, empty, `.` or `..`."""
    if some_id is None or str(some_id) in ("", ".", ".."):
        raise InvalidRequest(f"an id cannot be {some_id!r}")
    return str(some_id)


def path_segment(some_id: Id) -> str:
    return quote(checked_id(some_id), safe="")


def _parameter(name: str, value: Any) -> Any:
    if name in ("where", "boost"):
        return _json(value)
    return list(value) if isinstance(value, Collection) and not isinstance(value, str) else value


def _json(value: object) -> str:
    return json.dumps(value, default=_to_json_type, separators=(",", ":"))


def _to_json_type(value: object) -> object:
    """Converts values from databases and data frames to types that JSON can encode."""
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
