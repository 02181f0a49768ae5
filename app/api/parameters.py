"""The parameter types of endpoints. Their annotations feed the OpenAPI document."""

from typing import Annotated

from fastapi import Depends, Path

from foldin.app.api.access import Identity
from foldin.app.serving.attribute_view import AttributeView
from foldin.app.serving.service import Service


def _supplied_by_fast_route() -> None:
    """A placeholder dependency, which keeps a parameter out of the OpenAPI document."""
    raise TypeError("only a FastRoute supplies `service`, `caller` and `view`")


WorkerService = Annotated[Service, Depends(_supplied_by_fast_route)]
Caller = Annotated[Identity, Depends(_supplied_by_fast_route)]
"""Who is calling. Taking it grants nothing: the route's `access` decides who may call."""
View = Annotated[AttributeView, Depends(_supplied_by_fast_route)]
"""What the caller may see of items' attributes."""

UserId = Annotated[str, Path(description="Percent-encoded.", examples=["ada"])]
ItemId = Annotated[str, Path(description="Percent-encoded.", examples=["318"])]
