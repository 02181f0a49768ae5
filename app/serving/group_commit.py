"""Group commit: the writes to users that arrive together share one trip to the disk."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from foldin.app.serving.waiting import Batcher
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
        self._batcher = Batcher(self._commit_group)

    async def write(self, edits: Mapping[str, UserEdit], item_ids: Sequence[str] = ()) -> None:
        """Returns once the edits are durable. When they run, the `item_ids` all have codes."""
        await self._batcher.submit(_Write(edits, item_ids))

    def _commit_group(self, writes: list[_Write]) -> Sequence[Exception | None]:
        errors = self._commit(writes)
        with suppress(StoreUnavailable):  # the writes stand, and the follower will catch up
            self._replica.follow_feed()
        return errors

    def _commit(self, writes: list[_Write]) -> Sequence[Exception | None]:
        self._writer.add_items(item_id for write in writes for item_id in write.item_ids)
        edits = defaultdict(list)
        for write in writes:
            for user_id, edit in write.edits.items():
                edits[user_id].append(edit)
        try:
            self._writer.edit_users({user_id: _in_turn(each) for user_id, each in edits.items()})
        except InvalidInput as error:
            if len(writes) == 1:
                return [error]
            # One request is at fault. Each goes alone, so that it takes no other with it.
            return [error for write in writes for error in self._commit([write])]
        return [None] * len(writes)


def _in_turn(edits: list[UserEdit]) -> UserEdit:
    def edit_all(user: User) -> User | None:
        result: User | None = user
        for edit in edits:
            before = result or NOBODY
            if (after := edit(before)) is not before:
                result = after
        return result

    return edit_all
