"""Reads and validates a request's path ids, query string and JSON body."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, get_origin
from urllib.parse import parse_qsl, unquote

from fastapi import Request
from pydantic import TypeAdapter
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.types import Message

from foldin.app.schemas.fields import Closed, InvalidFields, validated
from foldin.core.data.records import parse_id
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings

MAX_BODY_BYTES = 8 * 2**20
MAX_TOKEN_BODY_BYTES = 2**20
MAX_BODY_SECONDS = 30
"""Without a deadline, senders that never finish would use up `max_requests`."""

_CACHED_QUERIES, _SHORT_QUERY_BYTES = 128, 256
_LONG_BODY_BYTES = 10_000
"""A longer body takes milliseconds to validate, so that is done off the event loop."""
_long_bodies = ThreadPoolExecutor(1)
"""A pool of its own, since a store that hangs can block every thread of the default one."""


def parse_path_id(name: str, text: str) -> str:
    """Percent-decodes and validates an id from the path."""
    try:
        return parse_id(unquote(text, errors="surrogateescape"))
    except InvalidInput as error:
        raise InvalidFields([(name, str(error))]) from None


def query_parser(model: type[Closed]) -> Callable[[bytes], Closed]:
    """Returns a function that parses a query string into `model`.

    Results are cached and shared between requests, so they must not be changed.
    """
    fields = model.model_fields
    repeatable = {name for name in fields if get_origin(fields[name].annotation) is list}

    def parse(query: bytes) -> Closed:
        try:
            pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise InvalidFields([("query", "is not valid UTF-8")]) from None
        given: dict[str, Any] = {}
        for name, value in pairs:
            if name in repeatable:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise InvalidFields([(name[:60], "can be given only once")])
            else:
                given[name] = value
        return validated(model.model_validate, given, "query")

    cached_parse = lru_cache(_CACHED_QUERIES)(parse)
    return lambda query: cached_parse(query) if len(query) <= _SHORT_QUERY_BYTES else parse(query)


async def read_body(request: Request, limit: int) -> bytearray:
    """Receives the whole body, within `limit` bytes and `MAX_BODY_SECONDS`."""
    body, deadline = bytearray(), time.monotonic() + MAX_BODY_SECONDS
    has_arrived = request.scope["state"].get("has_arrived")
    while True:
        # A timer costs more than reading a short body, which is usually there already.
        message = await (request.receive() if has_arrived else _receive_before(deadline, request))
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "body: the connection closed before its end")
        body += message["body"]
        if len(body) > limit:
            raise HTTPException(413, f"body: cannot be larger than {limit // 2**20} MiB")
        if not message.get("more_body"):
            return body


async def parse_body(body: bytearray, adapter: TypeAdapter[Any], settings: Settings) -> object:
    """Parses and validates a JSON body. An empty body stands for None."""
    if len(body) <= _LONG_BODY_BYTES:
        return _validate_json(body, adapter, settings)
    return await asyncio.wrap_future(_long_bodies.submit(_validate_json, body, adapter, settings))


def _validate_json(body: bytearray, adapter: TypeAdapter[Any], settings: Settings) -> object:
    try:
        given = from_json(body) if body else None
    except ValueError as error:
        raise InvalidFields([("body", f"is not valid JSON: {error}")]) from None
    return validated(adapter.validate_python, given, "body", strict=True, context=settings)


async def _receive_before(deadline: float, request: Request) -> Message:
    try:
        return await asyncio.wait_for(request.receive(), deadline - time.monotonic())
    except TimeoutError:
        raise HTTPException(408, f"body: must arrive within {MAX_BODY_SECONDS} seconds") from None
