"""Edits of users and items, and the writer that applies them.

Writes are optimistic: read, apply the edit, compare-and-swap, and retry on a conflict.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from foldin.core.catalogue.item import Item
from foldin.core.data.attributes import Changes, merge_attributes
from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import History
from foldin.core.data.records import now
from foldin.core.data.user import NOBODY, User
from foldin.core.errors import InvalidInput
from foldin.core.live.change import describe_change
from foldin.core.numeric.arrays import Codes
from foldin.core.store.base import StoredUser, UserWrite
from foldin.core.store.replica import Replica
from foldin.core.store.tombstones import Tombstone, Tombstones

type UserEdit = Callable[[User], User | None]
"""Maps a user to their new state: the same object for no change, or None to delete them.

An unknown user is passed as `NOBODY`. An edit may run more than once.
"""

type ItemEdit = Callable[[Item], Item]
"""Maps an item to its new state.

An unknown item is passed with no attributes. An edit may run more than once.
"""

_ITEMS_PER_WRITE = 500


def adding(new: History, *, add_up: bool = False) -> UserEdit:
    """An edit that adds records to a user's history. `History.merged` explains `add_up`."""

    def edit(user: User) -> User:
        merged = user.history.merged(new, add_up=add_up)
        return user if merged is user.history else User(merged, user.attributes)

    return edit


def updating_user(changes: Changes, *, replace_all: bool = False) -> UserEdit:
    """An edit that merges changes into a user's attributes, and creates an unknown user.

    With `replace_all`, the old attributes are dropped first.
    """

    def edit(user: User) -> User:
        attributes = merge_attributes({} if replace_all else user.attributes, changes)
        is_unchanged = attributes == user.attributes and user is not NOBODY
        return user if is_unchanged else User(user.history, attributes)

    return edit


def updating_item(changes: Changes) -> ItemEdit:
    """An edit that merges changes into an item's attributes. A deleted item is left as it is."""

    def edit(item: Item) -> Item:
        if item.deleted:
            return item
        return Item(item.item_id, item.first_seen, merge_attributes(item.attributes, changes))

    return edit


class StoreWriter:
    """Applies edits to the store. Every write to a user or an item goes through it."""

    def __init__(
        self, replica: Replica, types: EventTypes, tombstones: Tombstones | None = None
    ) -> None:
        self._replica = replica
        self._store = replica.store
        self._types = types
        self._tombstones = tombstones or Tombstones(replica.store)
        self._has_synced_tombstones = False

    def item_codes(self, item_ids: Sequence[str]) -> Codes:
        """Return the items' codes, first adding any that are new to the store."""
        self.add_items(item_ids)
        return self._replica.live.catalogue.encode(item_ids)

    def add_items(self, item_ids: Iterable[str]) -> None:
        """Add the items that are not in the catalogue yet, with no attributes."""
        codes = self._replica.live.catalogue.codes
        if new := [item_id for item_id in item_ids if item_id not in codes]:
            self.edit_items(dict.fromkeys(new, lambda item: item))

    def edit_items(self, edits: Mapping[str, ItemEdit]) -> int:
        """Apply edits by item id, creating unknown items. Returns how many changed."""
        pending, changed = list(edits.items()), 0
        for start in range(0, len(pending), _ITEMS_PER_WRITE):
            while True:
                self._replica.sync_catalogue()
                version, documents = self._edited_items(pending[start : start + _ITEMS_PER_WRITE])
                if not documents or self._store.write_items(version, documents):
                    break
            changed += len(documents)
        if changed < len(edits):
            self._store.ensure_durable()
        if changed:
            self._replica.sync_catalogue()
        return changed

    def delete_item(self, item_id: str) -> None:
        """Drop an item's attributes, and mark it as deleted. An unknown item stays unknown."""
        self._replica.sync_catalogue()
        if item_id in self._replica.live.catalogue.codes:
            self.edit_items({item_id: lambda item: Item(item_id, item.first_seen, deleted=True)})

    def edit_users(self, edits: Mapping[str, UserEdit], *, to_feed: bool = True) -> int:
        """Apply edits by user id. Returns how many users changed.

        If an edit raises on its first run, nothing is written. Without `to_feed`, no changes are
        appended to the feed: a bulk import recounts popularity instead.
        """
        pending, changed = list(edits), 0
        while pending:
            self._has_synced_tombstones = False
            writes = [
                write
                for stored in self._store.read_users(pending, vectors=False)
                if (write := self._edited_user(stored, edits[stored.user_id], to_feed))
            ]
            written = self._store.write_users(writes) if writes else []
            changed += sum(written)
            pending = [write.user_id for write, ok in zip(writes, written, strict=True) if not ok]
        if changed < len(edits):
            self._store.ensure_durable()
        return changed

    def delete_if_unchanged(self, stored: StoredUser) -> bool:
        """Delete a user if they are still at the revision that was read. Returns whether so."""
        write = self._edited_user(stored, lambda _: None, to_feed=True)
        return write is None or self._store.write_users([write])[0]

    def tombstone(self, user_id: str) -> Tombstone | None:
        """A user's tombstone, for an edit that must not undo their deletion.

        It asks the store once after each read of users. A tombstone is written before its user is
        deleted, so that order misses none. Only one thread may call it.
        """
        if not self._has_synced_tombstones:
            self._tombstones.sync()
            self._has_synced_tombstones = True
        return self._tombstones.get(user_id)

    def _edited_items(self, edits: Iterable[tuple[str, ItemEdit]]) -> tuple[int, dict[int, bytes]]:
        """The catalogue version that the edits saw, and the documents that they changed."""
        live, documents, first_seen = self._replica.live, {}, now()
        with live.lock:
            catalogue = live.catalogue
            next_code = len(catalogue)
            for item_id, edit in edits:
                code = catalogue.codes.get(item_id)
                if code is None:
                    documents[next_code] = msgspec.msgpack.encode(edit(Item(item_id, first_seen)))
                    next_code += 1
                elif (item := edit(catalogue.items[code])) != catalogue.items[code]:
                    documents[code] = msgspec.msgpack.encode(item)
            return catalogue.version, documents

    def _edited_user(self, stored: StoredUser, edit: UserEdit, to_feed: bool) -> UserWrite | None:
        """The write that an edit calls for, or None if it changes nothing."""
        before = User.unpack(stored.document)
        try:
            after = edit(before)
        except InvalidInput as error:
            raise InvalidInput(f"user {stored.user_id!r}: {error}") from None
        if after is before or (after is None and stored.document is None):
            return None
        change = self._change(before, after or NOBODY) if to_feed else None
        document = None if after is None else after.pack()
        return UserWrite(stored.user_id, stored.revision, document, change)

    def _change(self, before: User, after: User) -> bytes | None:
        popularity = self._replica.live.trending.popularity
        change = describe_change(before.history, after.history, self._types, popularity)
        return None if change is None else msgspec.msgpack.encode(change)
