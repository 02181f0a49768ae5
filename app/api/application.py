"""The HTTP application of one worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from foldin.app.api.access import Authenticator
from foldin.app.api.dispatch import Dispatcher
from foldin.app.api.origin_guard import OriginGuard
from foldin.app.api.problems import error_response
from foldin.app.api.routes import feedback, health, items, lists, models, overview, users
from foldin.app.api.telemetry import Telemetry
from foldin.app.console.files import console_routes
from foldin.app.schemas.replies import Problem
from foldin.app.serving.service import Service
from foldin.core.errors import FoldinError

_SUBJECTS = (lists, feedback, items, users, models, overview, health)
"""Routes are tried in this order, so the busiest come first."""
_PUBLIC_FILES = ("/console", "/docs", "/openapi.json", "/static-offline-docs")
"""Static pages, which hold no data and need no key."""


def create_app(service: Service) -> ASGIApp:
    """Builds the dispatcher and wraps it in the middleware that the settings call for."""
    settings = service.settings
    app: ASGIApp = Dispatcher(_create_api(service), _PUBLIC_FILES)
    if settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["Authorization", "X-Request-Id"],
            expose_headers=["Retry-After", "X-Request-Id"],
        )
    if not settings.api_key:
        app = OriginGuard(app, settings.cors_origins)
    return Telemetry(app, log_every_request=settings.access_log)


def _create_api(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    api = FastAPIOffline(  # /docs then loads no script from anywhere else
        title="foldin",
        summary="A recommendation service that learns from a rating before the next request.",
        version=version("foldin"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((HTTPException, FoldinError), error_response),
    )
    api.router.routes[:0] = [route for subject in _SUBJECTS for route in subject.router.routes]
    api.router.routes += console_routes()
    api.state.service = service
    api.state.authenticator = Authenticator(service.settings, service.tokens)
    _document_problems(api)  # last, since FastAPI writes the document anew when a route is added
    return api


def _document_problems(api: FastAPI) -> None:
    """Adds the `Problem` schema to the OpenAPI document.

    A response `model` would do so too, but under the wrong media type, application/json.
    """
    problem = TypeAdapter(Problem).json_schema(ref_template="#/components/schemas/{model}")
    api.openapi()["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
