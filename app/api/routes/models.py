"""Routes for model versions."""

from typing import Annotated

from fastapi import Path

from foldin.app.api.access import Access
from foldin.app.api.parameters import WorkerService
from foldin.app.api.router import Router
from foldin.app.schemas.replies import Models
from foldin.app.schemas.writes import Activation

VersionName = Annotated[str, Path(description="A version, or `latest`.", examples=["v7"])]

router = Router("models")


@router.get("/models", access=Access.KEY)
async def list_models(service: WorkerService) -> Models:
    """The versions, with their offline metrics, the lists they served and their click-through."""
    return await service.models.describe()


@router.post("/models/{version}/activate", access=Access.KEY)
async def activate_model(
    service: WorkerService, version: VersionName, body: Activation | None = None
) -> Models:
    """Serve this version until `latest` is activated, or try it on a `share` of the users."""
    return await service.models.activate(version, body.share if body else 1.0)
