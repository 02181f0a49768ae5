"""The route behind the console's overview."""

from foldin.app.api.access import Access
from foldin.app.api.parameters import WorkerService
from foldin.app.api.router import Router
from foldin.app.schemas.overview import Overview
from foldin.app.serving.overview import describe_service

router = Router("health")


@router.get("/overview", access=Access.KEY)
async def overview(service: WorkerService) -> Overview:
    """The model that serves, and the traffic so far."""
    return await describe_service(service.deployments, service.settings)
