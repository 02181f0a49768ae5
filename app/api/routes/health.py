"""Probes and metrics. They never wait for the store, and answer under overload too."""

import asyncio

from fastapi import APIRouter, Request, Response, Security
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from foldin.app import metrics
from foldin.app.api.route import BEARER, PROBLEMS
from foldin.app.schemas.replies import Health, Readiness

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


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses=PROBLEMS,
    dependencies=[Security(BEARER)],
)
async def read_metrics(request: Request) -> Response:
    """Prometheus metrics, over all the workers of this `foldin serve`."""
    request.app.state.credentials.admit(request.scope, accept_tokens=False)
    return Response(await asyncio.to_thread(metrics.scrape), media_type=CONTENT_TYPE_PLAIN_0_0_4)
