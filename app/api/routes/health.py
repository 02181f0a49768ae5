"""Probes and metrics. They never wait for the store, and answer under overload too."""

import asyncio

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from foldin.app import metrics
from foldin.app.api.access import Access
from foldin.app.api.route import GuardedRoute
from foldin.app.api.router import Router
from foldin.app.schemas.replies import Health, Readiness

router = Router("health", prefix="", route_class=GuardedRoute)


@router.get("/healthz", access=Access.PUBLIC)
async def health() -> Health:
    """The worker is alive."""
    return {"status": "alive"}


@router.get("/readyz", access=Access.PUBLIC)
async def readiness(request: Request) -> Readiness:
    """The worker is serving, with this model. It takes no connection before the model is warm."""
    return {
        "status": "ready",
        "model": request.app.state.service.deployments.split.main.model.version,
    }


@router.get("/metrics", access=Access.KEY, response_class=PlainTextResponse)
async def read_metrics() -> Response:
    """Prometheus metrics, over all the workers of this `foldin serve`."""
    return Response(await asyncio.to_thread(metrics.scrape), media_type=CONTENT_TYPE_PLAIN_0_0_4)
