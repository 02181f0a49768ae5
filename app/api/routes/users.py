"""Users' attributes, neighbours and tokens."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Caller
from foldin.app.api.route import Served, UserId, router_for
from foldin.app.schemas.fields import OneOrMany, listed
from foldin.app.schemas.options import NeighbourOptions
from foldin.app.schemas.replies import Accepted, Token, UserDocument, UserList
from foldin.app.schemas.writes import Merge, NamedUser, TokenRequest, UserAttributes

router = router_for("users")


@router.post("/users")
async def update_users(service: Served, body: OneOrMany[NamedUser]) -> Accepted:
    """Add users, or merge attributes into them."""
    return await service.users.update_many(listed(body))


@router.get("/users/{user_id}")
async def read_user(service: Served, caller: Caller, user_id: UserId) -> UserDocument:
    """A user's id and attributes."""
    return await service.users.read(user_id)


@router.put("/users/{user_id}")
async def replace_user(
    service: Served, caller: Caller, user_id: UserId, body: UserAttributes
) -> UserDocument:
    """Add a user, or replace all their attributes. Their history stays."""
    return await service.users.replace(user_id, body.changes_for(user_id))


@router.patch("/users/{user_id}")
async def update_user(
    service: Served, caller: Caller, user_id: UserId, body: UserAttributes
) -> UserDocument:
    """Add a user, or merge attributes into them."""
    return await service.users.update(user_id, body.changes_for(user_id))


@router.delete("/users/{user_id}", status_code=204)
async def delete_user(service: Served, caller: Caller, user_id: UserId) -> None:
    """Remove a user's history, attributes and vectors, from the store and from every worker."""
    await service.users.delete(user_id)


@router.post("/users/{user_id}/merge", status_code=204)
async def merge_users(service: Served, user_id: UserId, body: Merge) -> None:
    """Move a visitor's history and attributes to this user. It is safe to repeat."""
    await service.users.merge(user_id, body.from_user_id)


@router.get("/users/{user_id}/similar")
async def similar_users(
    service: Served, user_id: UserId, options: Annotated[NeighbourOptions, Query()]
) -> UserList:
    """The recently active users whose taste is closest to this one's."""
    return await service.similar_users.of_user(user_id, options.k)


@router.post("/tokens")
async def issue_token(service: Served, body: TokenRequest) -> Token:
    """A short-lived token with which a browser reads and writes for one user."""
    return service.tokens.issue(body.user_id, body.expires_in)
