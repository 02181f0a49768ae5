"""Ratings and events."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Caller
from foldin.app.api.route import Served, UserId, router_for
from foldin.app.schemas.fields import OneOrMany, listed
from foldin.app.schemas.options import HistoryOptions
from foldin.app.schemas.replies import Accepted, UserHistory
from foldin.app.schemas.writes import Event, Rating

router = router_for("feedback")


@router.post("/ratings")
async def add_ratings(service: Served, caller: Caller, body: OneOrMany[Rating]) -> Accepted:
    """Store one rating or a list of them. Of a user's ratings of an item, the newest counts."""
    caller.act_for(*(rating.user_id for rating in listed(body)))
    return await service.histories.add(listed(body), may_add_items=caller.is_operator)


@router.post("/events")
async def add_events(service: Served, caller: Caller, body: OneOrMany[Event]) -> Accepted:
    """Store one event or a list of them. A retry is safe with an `event_id` or a `timestamp`."""
    caller.act_for(*(event.user_id for event in listed(body)))
    return await service.histories.add(listed(body), may_add_items=caller.is_operator)


@router.get("/users/{user_id}/history")
async def read_history(
    service: Served, caller: Caller, user_id: UserId, options: Annotated[HistoryOptions, Query()]
) -> UserHistory:
    """A user's ratings and events. An unknown user has none."""
    return await service.histories.read(user_id, options.item_id)


@router.delete("/users/{user_id}/history", status_code=204)
async def delete_history(
    service: Served, caller: Caller, user_id: UserId, options: Annotated[HistoryOptions, Query()]
) -> None:
    """Take back a user's rating and events for one item, or for all."""
    await service.histories.delete(user_id, options.item_id)
