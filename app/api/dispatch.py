"""Routes requests to the fast path, and everything else to FastAPI."""

from collections import defaultdict
from collections.abc import Sequence

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from foldin.app.api.problems import error_response
from foldin.app.api.route import FastRoute, GuardedRoute
from foldin.app.api.route_checks import UnsupportedRoute
from foldin.core.errors import FoldinError


class Dispatcher:
    """ASGI application that calls a `FastRoute` directly, without FastAPI's middleware.

    It matches the path as it was sent, so that `%2F` in an id stays within that id. Only static
    files whose paths start with one of `public_files` need not declare their access.
    """

    def __init__(self, api: FastAPI, public_files: tuple[str, ...] = ()) -> None:
        _check_application(api, public_files)
        self._api = api
        self._routes = [route for route in api.routes if isinstance(route, FastRoute)]
        self._by_method = defaultdict(list)
        for route in self._routes:
            for method in _methods([route]):
                self._by_method[method].append((route, route.fast_handler()))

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
            reply = await error_response(request, error)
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


def _check_application(api: FastAPI, public_files: tuple[str, ...]) -> None:
    """Refuses routes that declare no access, and application settings that the fast path skips."""
    if api.router.dependencies or api.user_middleware:
        raise UnsupportedRoute(
            "the fast path skips the application's dependencies and middleware: "
            "wrap the Dispatcher in ASGI middleware instead"
        )
    for route in api.routes:
        path = getattr(route, "path", type(route).__name__)
        is_operation = isinstance(route, APIRoute) and route.include_in_schema
        is_file = path.startswith(public_files) and not is_operation
        if not (is_file or isinstance(route, GuardedRoute)):
            raise UnsupportedRoute(f"{path} declares no access: add it through a `Router`")


def _methods(routes: Sequence[FastRoute]) -> set[str]:
    methods = {method for route in routes for method in route.methods or ()}
    return methods | {"HEAD"} if "GET" in methods else methods
