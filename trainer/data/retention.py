"""Drops the events that are older than the `retention` setting."""

from dataclasses import replace

from foldin.core.data.durations import microseconds
from foldin.core.data.event_types import RATING
from foldin.core.data.records import NO_TIME, now
from foldin.core.data.user import User
from foldin.core.settings import Settings
from foldin.core.store.base import EVERYBODY, Partition, Store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter


def drop_old_events(store: Store, settings: Settings, partition: Partition = EVERYBODY) -> int:
    """Delete expired events, and return how many. Ratings, and events with no time, stay."""
    if settings.retention is None:
        return 0
    cutoff = now() - microseconds(settings.retention)
    writer = StoreWriter(Replica(store), settings.types)
    dropped = 0
    for page in store.scan_users(partition=partition):
        edits = {
            stored.user_id: _Trim(cutoff)
            for stored in page
            if _without_old_events(user := User.unpack(stored.document), cutoff) is not user
        }
        writer.edit_users(edits, to_feed=False)
        dropped += sum(edit.dropped for edit in edits.values())
    return dropped


class _Trim:
    """The edit that drops one user's old events. If it is retried, its last run counts."""

    def __init__(self, cutoff: int) -> None:
        self._cutoff = cutoff
        self.dropped = 0

    def __call__(self, user: User) -> User | None:
        trimmed = _without_old_events(user, self._cutoff)
        self.dropped = len(user.history) - len(trimmed.history)
        # With nothing left to keep, even the id goes.
        return trimmed if len(trimmed.history) or trimmed.attributes else None


def _without_old_events(user: User, cutoff: int) -> User:
    kind, time = user.history.records["kind"], user.history.records["time"]
    history = user.history.keeping((kind == RATING) | (time == NO_TIME) | (time >= cutoff))
    return user if history is user.history else replace(user, history=history)
