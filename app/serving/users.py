"""Users' attributes, and merging and deleting users."""

from collections.abc import Sequence
from dataclasses import replace

from foldin.app.schemas.fields import InvalidFields
from foldin.app.schemas.replies import Accepted, Document
from foldin.app.schemas.writes import NamedUser
from foldin.app.serving.deletions import Deletions
from foldin.app.serving.group_commit import GroupCommit
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.attributes import Changes, merge_attributes
from foldin.core.data.user import NOBODY, User
from foldin.core.errors import NotFound
from foldin.core.store.base import Store
from foldin.core.store.writer import UserEdit


class Users:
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
        await self._commits.write({user_id: _setting(attributes, over_old=False)})
        return await self.read(user_id)

    async def update(self, user_id: str, changes: Changes) -> Document:
        await self._commits.write({user_id: _setting(changes, over_old=True)})
        return await self.read(user_id)

    async def update_many(self, users: Sequence[NamedUser]) -> Accepted:
        changes: dict[str, Changes] = {}
        for user in users:
            changes[user.user_id] = {**changes.get(user.user_id, {}), **user.changes}
        await self._commits.write({id_: _setting(changes[id_], over_old=True) for id_ in changes})
        return {"accepted": len(users)}

    async def delete(self, user_id: str) -> None:
        await self._commits.write({user_id: lambda _: None})
        await on_a_thread(lambda: self._deletions.announce(user_id))

    async def merge(self, user_id: str, visitor_id: str) -> None:
        """Copy, then delete what was copied. Copying again changes nothing, so a merge that is
        cut short can be repeated, and a write to the visitor meanwhile is not lost."""
        if visitor_id == user_id:
            raise InvalidFields([("from_user_id", "must be another user")])
        while (visitor := await self._read(visitor_id)) is not NOBODY:
            await self._commits.write({user_id: _taking_in(visitor)})
            await self._commits.write({visitor_id: _deleting_if_still(visitor)})

    async def _read(self, user_id: str) -> User:
        (stored,) = await on_a_thread(lambda: self._store.read_users([user_id]))
        return User.unpack(stored.document)


def _setting(changes: Changes, *, over_old: bool) -> UserEdit:
    def edit(user: User) -> User:
        attributes = merge_attributes(user.attributes if over_old else {}, changes)
        is_unchanged = attributes == user.attributes and user is not NOBODY
        return user if is_unchanged else replace(user, attributes=attributes)

    return edit


def _taking_in(visitor: User) -> UserEdit:
    """Where both have an attribute, the account's own stays."""
    return lambda user: User(
        user.history.merged(visitor.history, add_up=True),
        merge_attributes(visitor.attributes, user.attributes),
    )


def _deleting_if_still(copied: User) -> UserEdit:
    return lambda user: None if user.pack() == copied.pack() else user
