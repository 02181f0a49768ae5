"""Model versions."""

from typing import Annotated

from fastapi import Path

from foldin.app.api.route import Served, router_for
from foldin.app.schemas.replies import Models
from foldin.app.schemas.writes import Activation

VersionName = Annotated[str, Path(description="A version, or `latest`.", examples=["v7"])]

router = router_for("models")


@router.get("/models")
async def list_models(service: Served) -> Models:
    """The versions, with their offline metrics, the lists they served and their click-through."""
    return await service.models.describe()


@router.post("/models/{version}/activate")
async def activate_model(
    service: Served, version: VersionName, body: Activation | None = None
) -> Models:
    """Serve this version until `latest` is activated, or try it on a `share` of the users."""
    return await service.models.activate(version, body.share if body else 1.0)
