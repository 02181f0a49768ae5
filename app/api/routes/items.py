"""Routes for the catalogue."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Access
from foldin.app.api.parameters import ItemId, View, WorkerService
from foldin.app.api.router import Router
from foldin.app.schemas.fields import OneOrMany, listed
from foldin.app.schemas.options import AudienceOptions, SearchOptions
from foldin.app.schemas.replies import Accepted, FoundItems, ItemDocument, UserList
from foldin.app.schemas.writes import ItemAttributes, NamedItem

router = Router("items")


@router.get("/items", access=Access.KEY_OR_TOKEN)
async def search_items(
    service: WorkerService, view: View, options: Annotated[SearchOptions, Query()]
) -> FoundItems:
    """Find items by their title."""
    return await service.items.search(options.q, options.k, view)


@router.post("/items", access=Access.KEY)
async def update_items(service: WorkerService, body: OneOrMany[NamedItem]) -> Accepted:
    """Add items, or merge attributes into them. A deleted item stays deleted."""
    return await service.items.update_many(listed(body))


@router.get("/items/{item_id}", access=Access.KEY_OR_TOKEN)
async def read_item(service: WorkerService, view: View, item_id: ItemId) -> ItemDocument:
    """An item's id and attributes."""
    return await service.items.read(item_id, view)


@router.put("/items/{item_id}", access=Access.KEY)
async def replace_item(
    service: WorkerService, item_id: ItemId, body: ItemAttributes
) -> ItemDocument:
    """Add an item, replace all its attributes, or bring a deleted one back."""
    return await service.items.replace(item_id, body.changes_for(item_id))


@router.patch("/items/{item_id}", access=Access.KEY)
async def update_item(
    service: WorkerService, item_id: ItemId, body: ItemAttributes
) -> ItemDocument:
    """Add an item, or merge attributes into it."""
    return await service.items.update(item_id, body.changes_for(item_id))


@router.delete("/items/{item_id}", access=Access.KEY, status_code=204)
async def delete_item(service: WorkerService, item_id: ItemId) -> None:
    """Keep an item out of every list until it is `PUT` again. Histories keep its records."""
    await service.items.delete(item_id)


@router.get("/items/{item_id}/audience", access=Access.KEY)
async def audience(
    service: WorkerService, item_id: ItemId, options: Annotated[AudienceOptions, Query()]
) -> UserList:
    """The recently active users whose taste is closest to an item."""
    return await service.similar_users.of_item(item_id, options.k, options.seen)
