"""Users' attributes, and merging and deleting users."""

from collections.abc import Sequence

from foldin.app.schemas.fields import InvalidFields
from foldin.app.schemas.replies import Accepted, Document
from foldin.app.schemas.writes import NamedUser
from foldin.app.serving.deletions import Deletions
from foldin.app.serving.group_commit import GroupCommit
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.attributes import Changes, combine_changes, merge_attributes
from foldin.core.data.user import NOBODY, User
from foldin.core.errors import NotFound
from foldin.core.store.base import Store
from foldin.core.store.writer import UserEdit, updating_user


class UserService:
    """The service's operations on users."""

    def __init__(self, store: Store, commits: GroupCommit, deletions: Deletions) -> None:
        self._store = store
        self._commits = commits
        self._deletions = deletions

    async def read(self, user_id: str) -> Document:
        user = await self._read(user_id)
        if user is NOBODY:
            raise NotFound(f"there is no user {user_id!r}")
        return {"user_id": user_id, **user.attributes}

    async def replace(self, user_id: str, attributes: Changes) -> Document:
        await self._commits.write({user_id: updating_user(attributes, replace_all=True)})
        return await self.read(user_id)

    async def update(self, user_id: str, changes: Changes) -> Document:
        await self._commits.write({user_id: updating_user(changes)})
        return await self.read(user_id)

    async def update_many(self, users: Sequence[NamedUser]) -> Accepted:
        changes = combine_changes((user.user_id, user.changes) for user in users)
        await self._commits.write({id_: updating_user(each) for id_, each in changes.items()})
        return {"accepted": len(users)}

    async def delete(self, user_id: str) -> None:
        await self._commits.write({user_id: lambda _: None})
        await on_a_thread(lambda: self._deletions.announce(user_id))

    async def merge(self, user_id: str, visitor_id: str) -> None:
        """Move a visitor's history and attributes to a user, and delete the visitor.

        It copies, then deletes what was copied. Copying is idempotent, so an interrupted merge can
        be repeated, and a write to the visitor meanwhile is not lost.
        """
        if visitor_id == user_id:
            raise InvalidFields([("from_user_id", "must be another user")])
        while (visitor := await self._read(visitor_id)) is not NOBODY:
            await self._commits.write({user_id: _merging_in(visitor)})
            await self._commits.write({visitor_id: _deleting_if_unchanged(visitor)})

    async def _read(self, user_id: str) -> User:
        (stored,) = await on_a_thread(lambda: self._store.read_users([user_id]))
        return User.unpack(stored.document)


def _merging_in(visitor: User) -> UserEdit:
    """An edit that adds a visitor's records and attributes. The user's own attributes win."""
    return lambda user: User(
        user.history.merged(visitor.history, add_up=True),
        merge_attributes(visitor.attributes, user.attributes),
    )


def _deleting_if_unchanged(copied: User) -> UserEdit:
    """An edit that deletes a user, unless they were written to since they were copied."""
    return lambda user: None if user.pack() == copied.pack() else user
