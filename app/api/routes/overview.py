"""The service at a glance."""

from app.api.route import Served, router_for
from app.schemas.overview import Overview
from app.serving.overview import describe_service

router = router_for("health")


@router.get("/overview")
async def overview(service: Served) -> Overview:
    """The model that serves, and the traffic so far."""
    return await describe_service(service.deployments, service.settings)
