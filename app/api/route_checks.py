"""Start-up checks that find what the fast path would silently ignore in a route."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, get_type_hints

from fastapi import Response, params
from fastapi.routing import APIRoute

from foldin.app.api.access import Access
from foldin.app.api.parameters import Caller, View, WorkerService
from foldin.app.schemas.fields import Closed

_SUPPORTED_SETTINGS = {"methods", "status_code"}
_DOCUMENTATION_SETTINGS = {
    "deprecated",
    "description",
    "operation_id",
    "responses",
    "summary",
    "tags",
}
_SUPPLIED = {"service": WorkerService, "caller": Caller, "view": View}


class UnsupportedRoute(TypeError):
    """A route would not be served as it is declared."""


def fast_path_problems(
    route: APIRoute, access: Access, settings: Mapping[str, Any]
) -> Iterator[str]:
    """Yields a message for each part of a route that `FastRoute` cannot honour."""
    parameters = inspect.signature(route.endpoint).parameters
    if not inspect.iscoroutinefunction(route.endpoint):
        yield "the endpoint must be an `async def` that returns its reply"
    for name in sorted(settings.keys() - _SUPPORTED_SETTINGS - _DOCUMENTATION_SETTINGS):
        yield f"`{name}` on a route or its router is not supported"
    for name in route.param_convertors:
        if name not in parameters:
            yield f"the endpoint does not take the path's `{name}`"
    if route.path != route.path_format:
        yield "convertors in the path are not supported"
    for parameter in parameters.values():
        if problem := _parameter_problem(route, parameter):
            yield f"parameter `{parameter.name}` {problem}"
    if problem := _reply_problem(route):
        yield problem

    if access not in (Access.KEY, Access.KEY_OR_TOKEN):
        yield "access must be Access.KEY or Access.KEY_OR_TOKEN"
    # The fast path checks a `user_id` in the path or the query, but not one in the body.
    body_names_the_user = "body" in parameters and "user_id" not in route.param_convertors
    if access is Access.KEY_OR_TOKEN and body_names_the_user and "caller" not in parameters:
        yield "a route that takes tokens and a body needs `caller`, to check the body's users"


def _parameter_problem(route: APIRoute, parameter: inspect.Parameter) -> str | None:
    name = parameter.name
    if name in _SUPPLIED:
        is_supplied = parameter.annotation == _SUPPLIED[name]
        expected = "must be `service: WorkerService` or `caller: Caller` or `view: View`"
        return None if is_supplied else expected
    if any(dependency.name == name for dependency in route.dependant.dependencies):
        return "uses Depends, which is never called"

    hint = get_type_hints(route.endpoint).get(name)
    match marker := _marker_of(route, name):
        case params.Header() | params.Cookie() | params.Form():
            return f"uses {type(marker).__name__}, which is never read"
        case params.Path():
            if hint is not str or marker.metadata:
                return "is an id in the path, so it must be a `str` with no constraints"
        case params.Query():
            if name != "options" or not _is_subclass(hint, Closed):
                return "is a query parameter: use one `Closed` model, named `options`"
        case params.Body():
            if name != "body" or marker.embed:
                return "is read from the body: take the whole body, named `body`"
        case _:
            return "is never supplied: take `service`, `caller`, `view`, `options`, `body` or an id"
    if parameter.default is not parameter.empty and (name, parameter.default) != ("body", None):
        return "has a default, which is never used"
    return None


def _marker_of(route: APIRoute, name: str) -> object:
    """Where FastAPI would read a parameter from: a `Path`, `Query`, `Body` and so on, or None."""
    found = route.dependant
    fields = found.path_params + found.query_params + found.body_params
    fields += found.header_params + found.cookie_params
    return next((field.field_info for field in fields if field.name == name), None)


def _reply_problem(route: APIRoute) -> str | None:
    reply = get_type_hints(route.endpoint).get("return")
    if reply is None or _is_subclass(reply, Response):
        return "the return annotation must be None or a JSON type"
    status, kind = (204, "None") if reply is type(None) else (200, "JSON")
    if (route.status_code or 200) != status:
        return f"status_code must be {status} for an endpoint that returns {kind}"
    return None


def _is_subclass(hint: object, base: type) -> bool:
    return isinstance(hint, type) and issubclass(hint, base)
