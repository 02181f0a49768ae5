"""Routes for ratings and events."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Access
from foldin.app.api.parameters import Caller, UserId, WorkerService
from foldin.app.api.router import Router
from foldin.app.schemas.fields import OneOrMany, listed
from foldin.app.schemas.options import HistoryOptions
from foldin.app.schemas.replies import Accepted, UserHistory
from foldin.app.schemas.writes import Event, Rating

router = Router("feedback")


@router.post("/ratings", access=Access.KEY_OR_TOKEN)
async def add_ratings(service: WorkerService, caller: Caller, body: OneOrMany[Rating]) -> Accepted:
    """Store one rating or a list of them. Of a user's ratings of an item, the newest counts."""
    caller.check_users(*(rating.user_id for rating in listed(body)))
    return await service.histories.add(listed(body), caller.token)


@router.post("/events", access=Access.KEY_OR_TOKEN)
async def add_events(service: WorkerService, caller: Caller, body: OneOrMany[Event]) -> Accepted:
    """Store one event or a list of them. A retry is safe with an `event_id` or a `timestamp`."""
    caller.check_users(*(event.user_id for event in listed(body)))
    return await service.histories.add(listed(body), caller.token)


@router.get("/users/{user_id}/history", access=Access.KEY_OR_TOKEN)
async def read_history(
    service: WorkerService,
    caller: Caller,
    user_id: UserId,
    options: Annotated[HistoryOptions, Query()],
) -> UserHistory:
    """A user's ratings and events. An unknown user has none."""
    return await service.histories.read(user_id, options.item_id, caller.token)


@router.delete("/users/{user_id}/history", access=Access.KEY_OR_TOKEN, status_code=204)
async def delete_history(
    service: WorkerService,
    caller: Caller,
    user_id: UserId,
    options: Annotated[HistoryOptions, Query()],
) -> None:
    """Take back a user's rating and events for one item, or for all."""
    await service.histories.delete(user_id, options.item_id, caller.token)
