"""The short way from a request to its route."""

from collections import defaultdict
from collections.abc import Sequence

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from foldin.app.api.problems import explain
from foldin.app.api.route import Route
from foldin.core.errors import FoldinError


class Dispatcher:
    """Calls a `Route` without FastAPI's layers of middleware, and leaves all else to FastAPI.

    It matches the path as it was sent, so that `%2F` in an id stays within that id.
    """

    def __init__(self, api: FastAPI) -> None:
        self._api = api
        self._routes = [route for route in api.routes if isinstance(route, Route)]
        self._by_method = defaultdict(list)
        for route in self._routes:
            for method in _methods([route]):
                self._by_method[method].append((route, route.get_route_handler()))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._api(scope, receive, send)
            return
        scope["app"] = self._api
        scope["path"] = path = scope["raw_path"].decode("latin-1")
        request = Request(scope, receive)
        try:
            reply = await self._reply(request, path)
        except (HTTPException, FoldinError) as error:
            reply = await explain(request, error)
        await (reply or self._api)(scope, receive, send)

    async def _reply(self, request: Request, path: str) -> Response | None:
        scope = request.scope
        for route, handle in self._by_method[scope["method"]]:
            if match := route.path_regex.match(path):
                scope["route"], scope["path_params"] = route, match.groupdict()
                return await handle(request)
        if routes := [route for route in self._routes if route.path_regex.match(path)]:
            allowed = ", ".join(sorted(_methods(routes)))
            raise HTTPException(405, f"this path takes {allowed}", {"Allow": allowed})
        return None


def _methods(routes: Sequence[Route]) -> set[str]:
    methods = {method for route in routes for method in route.methods or ()}
    return methods | {"HEAD"} if "GET" in methods else methods
