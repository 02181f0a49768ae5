"""The writer of an import, which must not bring deleted users back."""

from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import History
from foldin.core.data.user import NOBODY, User
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, UserEdit


class ImportWriter(StoreWriter):
    """A writer whose edits can leave out what a deletion removed."""

    def __init__(self, replica: Replica, types: EventTypes) -> None:
        super().__init__(replica, types)
        self.deleted_users: set[str] = set()
        """The users of whom something was left out."""

    def since_deletion(self, user_id: str, new: History) -> History:
        """The records that are later than the user's deletion, if any. Call it within an edit."""
        if (tombstone := self.tombstone(user_id)) is None:
            return new
        kept = new.keeping(new.records["time"] > tombstone.records_until)
        if kept is not new:
            self.deleted_users.add(user_id)
        return kept

    def unless_deleted(self, user_id: str, edit: UserEdit) -> UserEdit:
        """An edit that skips a user who was deleted, and has not started afresh."""

        def guarded(user: User) -> User | None:
            if user is NOBODY and self.tombstone(user_id):
                self.deleted_users.add(user_id)
                return user
            return edit(user)

        return guarded
