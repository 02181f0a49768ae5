"""The two kinds of route. Both enforce the access that they declare.

Endpoints have ordinary FastAPI signatures, from which FastAPI writes the OpenAPI document. But its
dependency resolution takes about five times as long as the rest of an empty request, so
`FastRoute` supplies the arguments itself, by name:

    service   the worker's `Service`
    caller    the `Identity` of who is calling
    view      the `AttributeView`: what the caller may see of items' attributes
    options   the query string, as one model
    body      the JSON body
    others    ids in the path

`route_checks` refuses at start-up any endpoint that asks for something else.
"""

from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

import msgspec
from fastapi import Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from foldin.app.api.access import Access
from foldin.app.api.parsing import (
    MAX_BODY_BYTES,
    MAX_TOKEN_BODY_BYTES,
    parse_body,
    parse_path_id,
    query_parser,
    read_body,
)
from foldin.app.api.problems import PROBLEM_RESPONSES, RETRY_SOON
from foldin.app.api.route_checks import UnsupportedRoute, fast_path_problems
from foldin.app.schemas.fields import Closed
from foldin.app.serving.attribute_view import AttributeView

type Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_BEARER = HTTPBearer(
    description="The API key, or a user's token. Not needed if no key is set.", auto_error=False
)


class GuardedRoute(APIRoute):
    """A route that FastAPI serves, behind an access check. It is not shed under overload."""

    def __init__(
        self, path: str, endpoint: Callable[..., Any], *, access: Access, **settings: Any
    ) -> None:
        self.access = access
        declared = dict(settings)
        if access is not Access.PUBLIC:  # for the OpenAPI document; the handler does the check
            settings["dependencies"] = [Security(_BEARER), *settings.get("dependencies", ())]
            settings["responses"] = PROBLEM_RESPONSES | settings.get("responses", {})
        super().__init__(path, endpoint, **settings)
        if problems := self._problems(declared):
            name = f"{', '.join(sorted(self.methods or ()))} {path} ({self.name})"
            raise UnsupportedRoute(f"{name}: {'; '.join(problems)}")

    def _problems(self, settings: dict[str, Any]) -> list[str]:
        if self.access in (Access.PUBLIC, Access.KEY):
            return []
        return ["access must be Access.PUBLIC or Access.KEY: only a FastRoute limits a token"]

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_with_key(request: Request) -> Response:
            request.app.state.authenticator.authorize(request.scope, accept_tokens=False)
            return await handle(request)

        return handle if self.access is Access.PUBLIC else handle_with_key


class FastRoute(GuardedRoute):
    """A route that the `Dispatcher` calls directly, without FastAPI's request handling."""

    def _problems(self, settings: dict[str, Any]) -> list[str]:
        return list(fast_path_problems(self, self.access, settings))

    def fast_handler(self) -> Handler:
        """Builds the function that sheds load, authorizes, parses and calls the endpoint."""
        parameters = get_type_hints(self.endpoint, include_extras=True)
        parse_query = query_parser(get_type_hints(self.endpoint).get("options", Closed))
        body_adapter = TypeAdapter(parameters["body"]) if "body" in parameters else None
        accept_tokens = self.access is Access.KEY_OR_TOKEN

        async def handle(request: Request) -> Response:
            scope, state = request.scope, request.app.state
            service = state.service
            if scope["state"]["requests_ahead"] >= service.settings.max_requests:
                raise HTTPException(503, "the service is overloaded", RETRY_SOON)
            caller = state.authenticator.authorize(scope, accept_tokens=accept_tokens)
            arguments: dict[str, Any] = {
                name: parse_path_id(name, text) for name, text in scope["path_params"].items()
            }
            options = parse_query(scope["query_string"])
            caller.check_users(arguments.get("user_id"), vars(options).get("user_id"))
            if "service" in parameters:
                arguments["service"] = service
            if "caller" in parameters:
                arguments["caller"] = caller
            if "view" in parameters:
                arguments["view"] = (
                    AttributeView()
                    if caller.is_operator
                    else AttributeView(service.settings.public_fields, is_token=True)
                )
            if "options" in parameters:
                arguments["options"] = options
            if body_adapter:
                limit = MAX_BODY_BYTES if caller.is_operator else MAX_TOKEN_BODY_BYTES
                body = await read_body(request, limit)
                arguments["body"] = await parse_body(body, body_adapter, service.settings)
            reply = await self.endpoint(**arguments)
            if reply is None:
                return Response(status_code=204)
            return Response(msgspec.json.encode(reply), media_type="application/json")

        return handle
