"""The service at a glance."""

from foldin.app.api.route import Served, router_for
from foldin.app.schemas.overview import Overview
from foldin.app.serving.overview import describe_service

router = router_for("health")


@router.get("/overview")
async def overview(service: Served) -> Overview:
    """The model that serves, and the traffic so far."""
    return await describe_service(service.deployments, service.settings)
