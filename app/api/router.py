"""Declares routes: `@router.get("/popular", access=Access.KEY_OR_TOKEN)`."""

from collections.abc import Callable
from typing import Any, Protocol

from foldin.app.api.access import Access
from foldin.app.api.route import FastRoute, GuardedRoute

type _Endpoint = Callable[..., Any]


class _RouteDecorator(Protocol):
    def __call__(
        self, path: str, *, access: Access, **settings: Any
    ) -> Callable[[_Endpoint], _Endpoint]: ...


class Router:
    """The routes of one subject. Unlike FastAPI's router, it requires each route's `access`.

    `settings` are keyword arguments of FastAPI's `APIRoute`, given to every route.
    """

    def __init__(
        self,
        subject: str,
        *,
        prefix: str = "/v1",
        route_class: type[GuardedRoute] = FastRoute,
        **settings: Any,
    ) -> None:
        self.routes: list[GuardedRoute] = []
        self._prefix = prefix
        self._route_class = route_class
        self._settings = {"tags": [subject], **settings}
        self.get = self._decorator("GET")
        self.post = self._decorator("POST")
        self.put = self._decorator("PUT")
        self.patch = self._decorator("PATCH")
        self.delete = self._decorator("DELETE")

    def _decorator(self, method: str) -> _RouteDecorator:
        def route(
            path: str, *, access: Access, **settings: Any
        ) -> Callable[[_Endpoint], _Endpoint]:
            def add(endpoint: _Endpoint) -> _Endpoint:
                merged = {"operation_id": endpoint.__name__, **self._settings, **settings}
                self.routes.append(
                    self._route_class(
                        self._prefix + path, endpoint, access=access, methods=[method], **merged
                    )
                )
                return endpoint

            return add

        return route
