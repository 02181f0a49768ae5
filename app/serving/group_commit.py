"""Group commit: concurrent writes to users share one durable write to the store."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from foldin.app.serving.waiting import ThreadBatcher
from foldin.core.data.user import NOBODY, User
from foldin.core.errors import InvalidInput, StoreUnavailable
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, UserEdit


class _Write(NamedTuple):
    edits: Mapping[str, UserEdit]
    item_ids: Sequence[str]


class GroupCommit:
    def __init__(self, replica: Replica, writer: StoreWriter) -> None:
        self._replica = replica
        self._writer = writer
        self._batcher = ThreadBatcher(self._commit_group)

    async def write(self, edits: Mapping[str, UserEdit], item_ids: Sequence[str] = ()) -> None:
        """Applies the edits and returns once they are durable. New `item_ids` are added first."""
        await self._batcher.submit(_Write(edits, item_ids))

    def _commit_group(self, writes: list[_Write]) -> Sequence[Exception | None]:
        errors = self._commit(writes)
        with suppress(StoreUnavailable):  # the writes are durable; the replica syncs later
            self._replica.follow_feed()
        return errors

    def _commit(self, writes: list[_Write]) -> Sequence[Exception | None]:
        self._writer.add_items(item_id for write in writes for item_id in write.item_ids)
        edits = defaultdict(list)
        for write in writes:
            for user_id, edit in write.edits.items():
                edits[user_id].append(edit)
        try:
            self._writer.edit_users({user_id: _chain(each) for user_id, each in edits.items()})
        except InvalidInput as error:
            if len(writes) == 1:
                return [error]
            # Retry by halves, so that only the invalid request fails, and the rest stay grouped.
            middle = len(writes) // 2
            return [*self._commit(writes[:middle]), *self._commit(writes[middle:])]
        return [None] * len(writes)


def _chain(edits: list[UserEdit]) -> UserEdit:
    """Combines edits of one user into a single edit that applies them in order."""

    def edit_all(user: User) -> User | None:
        result: User | None = user
        for edit in edits:
            before = result or NOBODY
            if (after := edit(before)) is not before:
                result = after
        return result

    return edit_all
