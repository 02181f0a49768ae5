"""Routes for users' attributes, similar users and tokens."""

from typing import Annotated

from fastapi import Query

from foldin.app.api.access import Access
from foldin.app.api.parameters import Caller, UserId, WorkerService
from foldin.app.api.router import Router
from foldin.app.schemas.fields import OneOrMany, listed
from foldin.app.schemas.options import NeighbourOptions
from foldin.app.schemas.replies import Accepted, Token, UserDocument, UserList
from foldin.app.schemas.writes import Merge, NamedUser, TokenRequest, UserAttributes

router = Router("users")


@router.post("/users", access=Access.KEY)
async def update_users(service: WorkerService, body: OneOrMany[NamedUser]) -> Accepted:
    """Add users, or merge attributes into them."""
    return await service.users.update_many(listed(body))


@router.get("/users/{user_id}", access=Access.KEY_OR_TOKEN)
async def read_user(service: WorkerService, user_id: UserId) -> UserDocument:
    """A user's id and attributes."""
    return await service.users.read(user_id)


@router.put("/users/{user_id}", access=Access.KEY_OR_TOKEN)
async def replace_user(
    service: WorkerService, caller: Caller, user_id: UserId, body: UserAttributes
) -> UserDocument:
    """Add a user, or replace all their attributes. Their history stays."""
    return await service.users.replace(user_id, body.changes_for(user_id), caller.token)


@router.patch("/users/{user_id}", access=Access.KEY_OR_TOKEN)
async def update_user(
    service: WorkerService, caller: Caller, user_id: UserId, body: UserAttributes
) -> UserDocument:
    """Add a user, or merge attributes into them."""
    return await service.users.update(user_id, body.changes_for(user_id), caller.token)


@router.delete("/users/{user_id}", access=Access.KEY_OR_TOKEN, status_code=204)
async def delete_user(service: WorkerService, caller: Caller, user_id: UserId) -> None:
    """Remove a user's history, attributes and vectors everywhere, and revoke their tokens."""
    await service.users.delete(user_id, caller.token)


@router.post("/users/{user_id}/merge", access=Access.KEY, status_code=204)
async def merge_users(service: WorkerService, user_id: UserId, body: Merge) -> None:
    """Move a visitor's history and attributes to this user. It is safe to repeat."""
    await service.users.merge(user_id, body.from_user_id)


@router.get("/users/{user_id}/similar", access=Access.KEY)
async def similar_users(
    service: WorkerService, user_id: UserId, options: Annotated[NeighbourOptions, Query()]
) -> UserList:
    """The recently active users whose taste is closest to this one's."""
    return await service.similar_users.of_user(user_id, options.k)


@router.post("/tokens", access=Access.KEY)
async def issue_token(service: WorkerService, body: TokenRequest) -> Token:
    """A short-lived token with which a browser reads and writes for one user."""
    return service.tokens.issue(body.user_id, body.expires_in)
