"""How a request becomes the arguments of a route, and the route's result a reply.

Routes have ordinary FastAPI signatures, from which FastAPI writes the OpenAPI document. But its
own way of filling them takes about five times as long as the rest of an empty request, so `Route`
fills them itself, by name:

    service   the worker's `Service`
    caller    who is calling; only routes that take it accept tokens
    options   the query string, as one model
    body      the JSON body
    others    ids in the path
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Annotated, Any, get_origin, get_type_hints
from urllib.parse import parse_qsl, unquote

import msgspec
from fastapi import APIRouter, Path, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import TypeAdapter
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.types import Message

from foldin.app.api.problems import MEDIA_TYPE, RETRY_SOON
from foldin.app.schemas.fields import Closed, InvalidFields, validated
from foldin.app.serving.service import Service
from foldin.core.data.records import parse_id
from foldin.core.errors import InvalidInput

MAX_BODY_BYTES = 8 * 2**20
MAX_TOKEN_BODY_BYTES = 2**20
MAX_BODY_SECONDS = 30
"""Or senders that never finish would take up all of `max_requests`."""
_REMEMBERED_QUERIES, _SHORT_QUERY_BYTES = 128, 256
_LONG_BODY_BYTES = 10_000
"""Checking a longer one takes milliseconds, which on a thread hold up no other request."""
_long_bodies = ThreadPoolExecutor(1)
"""Apart from the threads that wait for the store: while it hangs, lists must still come."""

BEARER = HTTPBearer(
    description="The API key, or a user's token. Not needed if no key is set.", auto_error=False
)
_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused.", "content": _PROBLEM},
    503: {"description": "The store is down, or the service overloaded.", "content": _PROBLEM},
}

Served = Annotated[Service, Security(BEARER)]
UserId = Annotated[str, Path(description="Percent-encoded.", examples=["ada"])]
ItemId = Annotated[str, Path(description="Percent-encoded.", examples=["318"])]


def router_for(subject: str) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[subject],
        route_class=Route,
        generate_unique_id_function=lambda route: route.name,
        responses=PROBLEMS,
    )


class Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        parameters = get_type_hints(self.endpoint, include_extras=True)
        options_model = get_type_hints(self.endpoint).get("options", Closed)
        body_adapter = TypeAdapter(parameters["body"]) if "body" in parameters else None
        read_options = _options_reader(options_model)

        async def handle(request: Request) -> Response:
            scope, state = request.scope, request.app.state
            if scope["state"]["requests_ahead"] >= state.service.settings.max_requests:
                raise HTTPException(503, "the service is overloaded", RETRY_SOON)
            caller = state.credentials.admit(scope, accept_tokens="caller" in parameters)
            arguments: dict[str, Any] = {
                name: _path_id(name, text) for name, text in scope["path_params"].items()
            }
            options = read_options(scope["query_string"])
            caller.act_for(arguments.get("user_id"), vars(options).get("user_id"))
            arguments["service"] = service = state.service
            if "caller" in parameters:
                arguments["caller"] = caller
            if "options" in parameters:
                arguments["options"] = options
            if body_adapter:
                limit = MAX_BODY_BYTES if caller.is_operator else MAX_TOKEN_BODY_BYTES
                body = await _body(request, limit)
                arguments["body"] = await _checked(body, body_adapter, service)
            reply = await self.endpoint(**arguments)
            if reply is None:
                return Response(status_code=204)
            return Response(msgspec.json.encode(reply), media_type="application/json")

        return handle


def _path_id(name: str, text: str) -> str:
    try:
        return parse_id(unquote(text, errors="surrogateescape"))
    except InvalidInput as error:
        raise InvalidFields([(name, str(error))]) from None


def _options_reader(model: type[Closed]) -> Callable[[bytes], Closed]:
    """Requests with the same query string share one object, which nobody may change."""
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

    parse_once = lru_cache(_REMEMBERED_QUERIES)(parse)
    return lambda query: parse_once(query) if len(query) <= _SHORT_QUERY_BYTES else parse(query)


async def _body(request: Request, limit: int) -> bytearray:
    body, deadline = bytearray(), time.monotonic() + MAX_BODY_SECONDS
    has_arrived = request.scope["state"].get("has_arrived")
    while True:
        # A timer costs more than reading a short body, which is usually there already.
        message = await (request.receive() if has_arrived else _before(deadline, request))
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "body: the connection closed before its end")
        body += message["body"]
        if len(body) > limit:
            raise HTTPException(413, f"body: cannot be larger than {limit // 2**20} MiB")
        if not message.get("more_body"):
            return body


async def _checked(body: bytearray, adapter: TypeAdapter[Any], service: Service) -> object:
    if len(body) <= _LONG_BODY_BYTES:
        return _parsed(body, adapter, service)
    return await asyncio.wrap_future(_long_bodies.submit(_parsed, body, adapter, service))


def _parsed(body: bytearray, adapter: TypeAdapter[Any], service: Service) -> object:
    try:
        given = from_json(body) if body else None
    except ValueError as error:
        raise InvalidFields([("body", f"is not valid JSON: {error}")]) from None
    return validated(adapter.validate_python, given, "body", strict=True, context=service.settings)


async def _before(deadline: float, request: Request) -> Message:
    try:
        return await asyncio.wait_for(request.receive(), deadline - time.monotonic())
    except TimeoutError:
        raise HTTPException(408, f"body: must arrive within {MAX_BODY_SECONDS} seconds") from None
