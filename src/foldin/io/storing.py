"""Writing what was read to the store, in short transactions that are safe to repeat."""

import time
from collections.abc import Iterable, Mapping
from itertools import batched
from typing import Never

import numpy as np
from tqdm import tqdm

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.data.attributes import Changes, merge_attributes
from foldin.core.data.history import History
from foldin.core.data.record_batch import RecordBatch
from foldin.core.data.user import User
from foldin.core.errors import InvalidInput
from foldin.core.live.live import Live
from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.core.store.import_writer import ImportWriter
from foldin.core.store.replica import Replica
from foldin.core.store.writer import (
    ItemEdit,
    StoreWriter,
    UserEdit,
    adding,
    updating_item,
    updating_user,
)
from foldin.io.repeats import to_merge

_USERS_PER_WRITE = 1_000
_RECORDS_PER_WRITE = 100_000
_ITEMS_PER_THROTTLED_WRITE = 200
_SLEEP_PER_CPU_SECOND = 3
"""How long a throttled write sleeps, relative to the processor time that it took.

A worker takes longer over a changed item than an import does, and lists wait for it.
"""


def open_writer(store: Store, settings: Settings) -> ImportWriter:
    """A writer with an up-to-date catalogue, which is not indexed for filters."""
    replica = Replica(store, Live(Catalogue(lazy=True)))
    replica.sync_catalogue()
    return ImportWriter(replica, settings.types)


def store_records(
    writer: ImportWriter, batch: RecordBatch, *, all_new: bool = False
) -> tuple[int, int, list[str]]:
    """Add a batch's records to the users' histories. `to_merge` explains `all_new`.

    Returns how many users changed, how many records were already there, and the ids of the users
    whose histories had no room.
    """
    full: set[str] = set()
    repeats: dict[str, int] = {}

    def adding_if_room(user_id: str, new: History) -> UserEdit:
        def edit(user: User) -> User | None:
            kept = writer.since_deletion(user_id, new)
            rest, repeats[user_id] = to_merge(user.history, kept, all_new=all_new)
            try:
                return adding(rest, add_up=True)(user)
            except InvalidInput:  # raising would keep out every later user, on every retry
                full.add(user_id)
                return user

        return edit

    places = batch.items_by_first_time()
    codes = np.zeros(len(batch.item_ids), np.int32)
    codes[places] = writer.item_codes([batch.item_ids[place] for place in places])
    edits = ((user, adding_if_room(user, new), len(new)) for user, new in batch.histories(codes))
    changed = _edit_users(writer, edits, len(batch.records))
    return changed, sum(repeats.values()), sorted(full)


def store_user_attributes(writer: ImportWriter, changes: Mapping[str, Changes]) -> int:
    """Merge changes into users' attributes. Returns how many users changed."""
    edits = (
        (user_id, writer.unless_deleted(user_id, updating_user(each)), 1)
        for user_id, each in changes.items()
    )
    return _edit_users(writer, edits, len(changes))


def store_item_attributes(
    writer: StoreWriter, changes: Mapping[str, Changes], *, throttled: bool = False
) -> int:
    """Merge changes into items' attributes. Returns how many items changed."""
    edits = {item_id: updating_item(each) for item_id, each in changes.items()}
    return _edit_items(writer, edits, throttled)


def restore_items(writer: StoreWriter, items: list[Item], *, throttled: bool = False) -> int:
    """Merge an export's items into the catalogue. Returns how many changed."""
    return _edit_items(writer, {item.item_id: _restoring(item) for item in items}, throttled)


def _edit_items(writer: StoreWriter, edits: Mapping[str, ItemEdit], throttled: bool) -> int:
    """Apply item edits: if `throttled`, slowly enough for a running service to keep up."""
    if not throttled:
        return writer.edit_items(edits)
    changed = 0
    with _progress(len(edits)) as bar:
        for page in map(dict, batched(edits.items(), _ITEMS_PER_THROTTLED_WRITE, strict=False)):
            started = time.thread_time()
            count = writer.edit_items(page)
            time.sleep(_SLEEP_PER_CPU_SECOND * (time.thread_time() - started) * count / len(page))
            changed += count
            bar.update(len(page))
    return changed


def _edit_users(writer: StoreWriter, edits: Iterable[tuple[str, UserEdit, int]], rows: int) -> int:
    """Apply (user id, edit, its number of rows) in batches. Returns how many users changed."""
    pending: dict[str, UserEdit] = {}
    changed = size = 0
    with _progress(rows) as bar:
        for user_id, edit, count in edits:
            pending[user_id] = edit
            size += count
            if len(pending) >= _USERS_PER_WRITE or size >= _RECORDS_PER_WRITE:
                changed += writer.edit_users(pending, to_feed=False)
                bar.update(size)
                pending, size = {}, 0
        return changed + writer.edit_users(pending, to_feed=False)


def _progress(rows: int) -> tqdm[Never]:
    return tqdm(
        desc="Storing", total=rows, unit=" rows", unit_scale=True, disable=None, leave=False
    )


def _restoring(saved: Item) -> ItemEdit:
    """An edit that merges in an exported item. One that the store lacks becomes exactly `saved`."""

    def edit(item: Item) -> Item:
        if item.deleted:
            return item
        attributes = merge_attributes(item.attributes, saved.attributes)
        return Item(item.item_id, min(item.first_seen, saved.first_seen), attributes, saved.deleted)

    return edit
