"""Probes. They need no key, and never wait for the store."""

from fastapi import APIRouter, Request

from app.schemas.replies import Health, Readiness

router = APIRouter(tags=["health"], generate_unique_id_function=lambda route: route.name)


@router.get("/healthz")
async def health() -> Health:
    """The worker is alive."""
    return {"status": "alive"}


@router.get("/readyz")
async def readiness(request: Request) -> Readiness:
    """The worker is serving, with this model. It takes no connection before the model is warm."""
    return {
        "status": "ready",
        "model": request.app.state.service.deployments.split.main.model.version,
    }
