"""Each route declares who may call it, and what the fast path cannot honour is refused."""

import asyncio
import re
from types import SimpleNamespace
from typing import Annotated

import httpx
import pytest
from fastapi import (
    APIRouter,
    BackgroundTasks,
    Body,
    Cookie,
    Depends,
    FastAPI,
    Header,
    Path,
    Query,
    Request,
    Response,
)
from fastapi.middleware.gzip import GZipMiddleware

from foldin.app.api.access import Access, Authenticator
from foldin.app.api.application import _SUBJECTS
from foldin.app.api.dispatch import Dispatcher
from foldin.app.api.parameters import Caller
from foldin.app.api.route import GuardedRoute
from foldin.app.api.route_checks import UnsupportedRoute
from foldin.app.api.router import Router
from foldin.app.schemas.options import Pair, SearchOptions
from foldin.app.serving.tokens import Tokens
from foldin.core.settings import Settings
from tests.calls import new_id, ok, refusal

ACCESS = {
    Access.PUBLIC: ["GET /healthz", "GET /readyz"],
    Access.KEY: [
        "GET /metrics",
        "GET /v1/overview",
        "GET /v1/models",
        "POST /v1/models/{version}/activate",
        "POST /v1/tokens",
        "POST /v1/items",
        "PUT /v1/items/{item_id}",
        "PATCH /v1/items/{item_id}",
        "DELETE /v1/items/{item_id}",
        "GET /v1/items/{item_id}/audience",
        "POST /v1/users",
        "POST /v1/users/{user_id}/merge",
        "GET /v1/users/{user_id}/similar",
    ],
    Access.KEY_OR_TOKEN: [
        "POST /v1/ratings",
        "POST /v1/events",
        "POST /v1/recommendations",
        "POST /v1/predictions",
        "GET /v1/popular",
        "GET /v1/trending",
        "GET /v1/newest",
        "GET /v1/items",
        "GET /v1/items/{item_id}",
        "GET /v1/items/{item_id}/similar",
        "GET /v1/users/{user_id}",
        "PUT /v1/users/{user_id}",
        "PATCH /v1/users/{user_id}",
        "DELETE /v1/users/{user_id}",
        "GET /v1/users/{user_id}/history",
        "DELETE /v1/users/{user_id}/history",
        "GET /v1/users/{user_id}/recommendations",
    ],
}
ACCESS_BY_CALL = {call: access for access, calls in ACCESS.items() for call in calls}


def test_the_routes_declare_exactly_the_access_in_the_table():
    routes = [route for subject in _SUBJECTS for route in subject.router.routes]
    declared = {f"{method} {r.path}": r.access for r in routes for method in r.methods}
    assert declared == ACCESS_BY_CALL


def test_the_service_admits_a_token_exactly_where_the_table_says(http):
    user = new_id()
    token = ok(http.post("/v1/tokens", json={"user_id": user}))["token"]
    for call, access in ACCESS_BY_CALL.items():
        method, path = call.format(user_id=user, item_id="film-1", version="v1").split()
        reply = http.request(method, path, headers={"Authorization": f"Bearer {token}"})
        if access is Access.KEY:
            assert "API key" in refusal(reply, 403), call
        else:
            assert reply.is_success or reply.status_code in (404, 422), call


def test_a_parameter_named_caller_does_not_open_a_route_to_tokens():
    router = Router("test")

    @router.get("/who", access=Access.KEY)
    async def who(caller: Caller) -> bool:
        return caller.is_operator

    api, settings, tokens = FastAPI(openapi_url=None), Settings(api_key="key"), Tokens(b"s", [])
    api.router.routes += router.routes
    api.state.service = SimpleNamespace(settings=settings)
    api.state.authenticator = Authenticator(settings, tokens)

    async def server(scope, receive, send):
        await Dispatcher(api)({**scope, "state": {"requests_ahead": 0}}, receive, send)

    async def ask(credential):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(server)) as client:
            headers = {"Authorization": f"Bearer {credential}"}
            return await client.get("http://localhost/v1/who", headers=headers)

    assert ok(asyncio.run(ask("key"))) is True
    refusal(asyncio.run(ask(tokens.issue("ada", 60)["token"])), 403)


def guard(): ...


type Guarded = Annotated[None, Depends(guard)]


async def plain() -> int: ...
async def annotated_depends(check: Annotated[None, Depends(guard)]) -> int: ...
async def default_depends(check=Depends(guard)) -> int: ...  # noqa: B008
async def aliased_depends(check: Guarded) -> int: ...
async def depends_as_body(body: Annotated[Pair, Depends(guard)]) -> int: ...
async def depends_as_caller(caller: Annotated[str, Depends(guard)]) -> int: ...
async def header(agent: Annotated[str, Header()]) -> int: ...
async def cookie(session: Annotated[str, Cookie()]) -> int: ...
async def stray_query(limit: int = 5) -> int: ...
async def misnamed_options(query: Annotated[SearchOptions, Query()]) -> int: ...
async def scalar_options(options: int) -> int: ...
async def options_in_the_body(options: SearchOptions) -> int: ...
async def embedded_body(body: Annotated[Pair, Body(embed=True)]) -> int: ...
async def body_with_default(body: Annotated[int, Body()] = 5) -> int: ...
async def raw_request(request: Request) -> int: ...
async def background(tasks: BackgroundTasks) -> int: ...
async def own_response() -> Response: ...
async def unannotated(): ...
async def no_content() -> None: ...
async def number_id(item_id: int) -> int: ...
async def short_id(item_id: Annotated[str, Path(max_length=3)]) -> int: ...
async def text_id(item_id: str) -> int: ...
async def unchecked_body(body: Pair) -> int: ...
def blocking() -> int: ...


@pytest.mark.parametrize(
    ("endpoint", "declaration", "message"),
    [
        (annotated_depends, {}, "`check` uses Depends"),
        (default_depends, {}, "`check` uses Depends"),
        (aliased_depends, {}, "`check` uses Depends"),
        (depends_as_body, {}, "`body` uses Depends"),
        (depends_as_caller, {}, "`caller: Caller`"),
        (header, {}, "`agent` uses Header"),
        (cookie, {}, "`session` uses Cookie"),
        (stray_query, {}, "`limit` is a query parameter"),
        (misnamed_options, {}, "`query` is a query parameter"),
        (scalar_options, {}, "`options` is a query parameter"),
        (options_in_the_body, {}, "`options` is read from the body"),
        (embedded_body, {}, "take the whole body"),
        (body_with_default, {}, "`body` has a default"),
        (raw_request, {}, "`request` is never supplied"),
        (background, {}, "`tasks` is never supplied"),
        (blocking, {}, "async def"),
        (own_response, {}, "return annotation"),
        (unannotated, {}, "return annotation"),
        (no_content, {}, "status_code must be 204"),
        (plain, {"status_code": 201}, "status_code must be 200"),
        (plain, {"dependencies": [Depends(guard)]}, "`dependencies`"),
        (plain, {"response_model": int}, "`response_model`"),
        (plain, {"response_class": Response}, "`response_class`"),
        (plain, {"path": "/{item_id}"}, "does not take the path's `item_id`"),
        (number_id, {"path": "/{item_id}"}, "must be a `str`"),
        (short_id, {"path": "/{item_id}"}, "no constraints"),
        (text_id, {"path": "/{item_id:path}"}, "convertors"),
        (plain, {"access": Access.PUBLIC}, "access must be"),
        (plain, {"access": "key"}, "access must be"),
        (unchecked_body, {"access": Access.KEY_OR_TOKEN}, "needs `caller`"),
    ],
)
def test_what_the_fast_path_cannot_honour_is_refused_by_name(endpoint, declaration, message):
    declare = Router("test").post(**{"path": "/thing", "access": Access.KEY, **declaration})
    with pytest.raises(UnsupportedRoute, match=re.escape(message)) as refused:
        declare(endpoint)
    assert re.match(rf"POST /v1/\S+ \({endpoint.__name__}\): ", str(refused.value))


def test_a_route_must_declare_its_access():
    with pytest.raises(TypeError, match="access"):
        Router("test").get("/thing")


def test_a_dependency_on_the_router_is_refused():
    router = Router("test", dependencies=[Depends(guard)])
    with pytest.raises(UnsupportedRoute, match="`dependencies` on a route or its router"):
        router.get("/thing", access=Access.KEY)(plain)


def test_a_route_off_the_fast_path_cannot_take_tokens():
    router = Router("test", route_class=GuardedRoute)
    with pytest.raises(UnsupportedRoute, match="only a FastRoute"):
        router.get("/thing", access=Access.KEY_OR_TOKEN)(plain)


def include_a_fastapi_router(api):
    router = APIRouter()
    router.get("/thing")(plain)
    api.include_router(router)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda api: api.get("/thing")(plain), "/thing declares no access"),
        (lambda api: api.get("/console/data")(plain), "/console/data declares no access"),
        (lambda api: api.mount("/other", FastAPI()), "/other declares no access"),
        (include_a_fastapi_router, "declares no access"),
        (lambda api: api.router.dependencies.append(Depends(guard)), "skips"),
        (lambda api: api.add_middleware(GZipMiddleware), "skips"),
    ],
)
def test_an_application_that_goes_around_the_declarations_does_not_start(change, message):
    api = FastAPI(openapi_url=None)
    Dispatcher(api, ("/console",))
    change(api)
    with pytest.raises(UnsupportedRoute, match=message):
        Dispatcher(api, ("/console",))
