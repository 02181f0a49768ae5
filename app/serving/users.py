"""Users' attributes, and merging and deleting users."""

import asyncio
import random
from collections.abc import Sequence
from contextlib import suppress

from foldin.app.schemas.fields import InvalidFields
from foldin.app.schemas.replies import Accepted, Document
from foldin.app.schemas.writes import NamedUser
from foldin.app.serving.deletions import Deletions
from foldin.app.serving.token_gate import TokenGate
from foldin.app.serving.tokens import Claim
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.attributes import Changes, combine_changes
from foldin.core.data.user import NOBODY, User
from foldin.core.errors import DoesNotExist, StoreUnavailable
from foldin.core.store.merging import try_merge
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, updating_user

_MERGE_PAUSES = [0.002 * 2**attempt for attempt in range(10)]
"""The longest pause after each try, in seconds. They are random, to part merges that cross."""


class UserService:
    """The service's operations on users."""

    def __init__(
        self, replica: Replica, writer: StoreWriter, gate: TokenGate, deletions: Deletions
    ) -> None:
        self._replica = replica
        self._store = replica.store
        self._writer = writer
        self._gate = gate
        self._deletions = deletions

    async def read(self, user_id: str) -> Document:
        user = await self._read(user_id)
        if user is NOBODY:
            raise DoesNotExist(f"there is no user {user_id!r}")
        return {"user_id": user_id, **user.attributes}

    async def replace(self, user_id: str, attributes: Changes, token: Claim | None) -> Document:
        await self._gate.write(token, {user_id: updating_user(attributes, replace_all=True)})
        return await self.read(user_id)

    async def update(self, user_id: str, changes: Changes, token: Claim | None) -> Document:
        await self._gate.write(token, {user_id: updating_user(changes)})
        return await self.read(user_id)

    async def update_many(self, users: Sequence[NamedUser]) -> Accepted:
        changes = combine_changes((user.user_id, user.changes) for user in users)
        await self._gate.write(None, {id_: updating_user(each) for id_, each in changes.items()})
        return {"accepted": len(users)}

    async def delete(self, user_id: str, token: Claim | None) -> None:
        async with self._gate.turn(token):
            await self._deletions.delete(user_id)

    async def merge(self, user_id: str, visitor_id: str) -> None:
        """Move a visitor's history and attributes to a user, and delete the visitor."""
        if visitor_id == user_id:
            raise InvalidFields([("from_user_id", "must be another user")])
        for pause in _MERGE_PAUSES:
            if await on_a_thread(lambda: self._try_merge(user_id, visitor_id)):
                return
            await asyncio.sleep(random.uniform(0, pause))
        raise StoreUnavailable("the visitor kept changing during the merge: repeat it")

    def _try_merge(self, user_id: str, visitor_id: str) -> bool:
        is_done = try_merge(self._store, self._writer, user_id, visitor_id)
        with suppress(StoreUnavailable):  # the merge is durable; the replica syncs later
            self._replica.follow_feed()
        return is_done

    async def _read(self, user_id: str) -> User:
        return await on_a_thread(
            lambda: User.unpack(self._store.read_users([user_id], vectors=False)[0].document)
        )
