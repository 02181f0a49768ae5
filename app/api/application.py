"""The FastAPI application of one worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from app.api.access import Credentials
from app.api.middleware import NoForeignPages, RawPaths
from app.api.problems import explain
from app.api.routes import feedback, health, items, lists, models, users
from app.schemas.replies import Problem
from app.serving.service import Service
from core.errors import FoldinError

_SUBJECTS = (lists, feedback, items, users, models, health)
"""Routes are tried in this order, so the busiest come first."""


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    app = FastAPIOffline(  # /docs then loads no script from anywhere else
        title="foldin",
        summary="A recommendation service that learns from a rating before the next request.",
        version=version("foldin"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((HTTPException, FoldinError, Exception), explain),
    )
    app.router.routes[:0] = [route for subject in _SUBJECTS for route in subject.router.routes]
    _document_problems(app)

    settings = service.settings
    app.state.service = service
    app.state.credentials = Credentials(settings, service.tokens)
    app.add_middleware(RawPaths)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    if not settings.api_key:
        app.add_middleware(NoForeignPages, allowed_origins=settings.cors_origins)
    return app


def _document_problems(app: FastAPI) -> None:
    """FastAPI would list a `model` under application/json, which problems are not."""
    problem = TypeAdapter(Problem).json_schema(ref_template="#/components/schemas/{model}")
    app.openapi()["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
