"""Writing what was read to the store, in short transactions that are safe to repeat."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Never

import msgspec
import numpy as np
from tqdm import tqdm

from core.attributes import Changes, merge_attributes
from core.errors import InvalidInput
from core.history import History
from core.live.catalogue import Catalogue, Item
from core.live.live import Live
from core.settings import Settings
from core.store.base import Store
from core.store.ledger import ItemEdit, Ledger, UserEdit, adding
from core.store.mirror import Mirror
from core.user import NOBODY, User
from trainer.files.batch import Batch

_USERS_PER_WRITE = 1_000
_RECORDS_PER_WRITE = 100_000
_ITEMS_PER_PACED_WRITE = 200
_PAUSE_PER_WORK = 3
"""A worker takes longer over a changed item than an import does, and lists wait for it."""


def open_ledger(store: Store, settings: Settings) -> Ledger:
    mirror = Mirror(store, Live(Catalogue(lazy=True)))
    mirror.sync_catalogue()
    return Ledger(mirror, settings.types)


def store_records(ledger: Ledger, batch: Batch) -> tuple[int, list[str]]:
    """Returns how many users changed, and those whose stored histories had no room."""
    full: set[str] = set()

    def adding_if_room(user_id: str, new: History) -> UserEdit:
        def edit(user: User) -> User | None:
            try:
                return adding(new, add_up=True)(user)
            except InvalidInput:  # stopping here would keep out every later user, on every try
                full.add(user_id)
                return user

        return edit

    places = batch.items_by_first_time()
    codes = np.zeros(len(batch.item_ids), np.int32)
    codes[places] = ledger.item_codes([batch.item_ids[place] for place in places])
    edits = ((user, adding_if_room(user, new), len(new)) for user, new in batch.histories(codes))
    return _edit_users(ledger, edits, len(batch.records)), sorted(full)


def store_user_attributes(ledger: Ledger, changes: Mapping[str, Changes]) -> int:
    edits = ((user_id, _changing_user(each), 1) for user_id, each in changes.items())
    return _edit_users(ledger, edits, len(changes))


def store_item_attributes(
    ledger: Ledger, changes: Mapping[str, Changes], *, paced: bool = False
) -> int:
    edits = {item_id: _changing_item(each) for item_id, each in changes.items()}
    return _edit_items(ledger, edits, paced)


def restore_items(ledger: Ledger, items: list[Item], *, paced: bool = False) -> int:
    return _edit_items(ledger, {item.item_id: _restoring(item) for item in items}, paced)


def _edit_items(ledger: Ledger, edits: Mapping[str, ItemEdit], paced: bool) -> int:
    """If `paced`, slowly enough for a running service to keep up."""
    if not paced:
        return ledger.edit_items(edits)
    pending, changed = iter(edits.items()), 0
    with _progress(len(edits)) as bar:
        while page := dict(islice(pending, _ITEMS_PER_PACED_WRITE)):
            started = time.thread_time()
            count = ledger.edit_items(page)
            time.sleep(_PAUSE_PER_WORK * (time.thread_time() - started) * count / len(page))
            changed += count
            bar.update(len(page))
    return changed


def _edit_users(ledger: Ledger, edits: Iterable[tuple[str, UserEdit, int]], rows: int) -> int:
    """Each edit comes with the number of rows that it stores."""
    pending: dict[str, UserEdit] = {}
    changed = size = 0
    with _progress(rows) as bar:
        for user_id, edit, count in edits:
            pending[user_id] = edit
            size += count
            if len(pending) >= _USERS_PER_WRITE or size >= _RECORDS_PER_WRITE:
                changed += ledger.edit_users(pending, announce=False)
                bar.update(size)
                pending, size = {}, 0
        return changed + ledger.edit_users(pending, announce=False)


def _progress(rows: int) -> tqdm[Never]:
    return tqdm(
        desc="Storing", total=rows, unit=" rows", unit_scale=True, disable=None, leave=False
    )


def _changing_user(changes: Changes) -> UserEdit:
    def edit(user: User) -> User:
        merged = merge_attributes(user.attributes, changes)
        same = merged == user.attributes and user is not NOBODY
        return user if same else replace(user, attributes=merged)

    return edit


def _restoring(saved: Item) -> ItemEdit:
    """An item that the store lacks becomes exactly `saved`."""

    def edit(item: Item) -> Item:
        if item.deleted:
            return item
        attributes = merge_attributes(item.attributes, saved.attributes)
        return Item(item.item_id, min(item.first_seen, saved.first_seen), attributes, saved.deleted)

    return edit


def _changing_item(changes: Changes) -> ItemEdit:
    def edit(item: Item) -> Item:
        if item.deleted:
            return item
        return msgspec.structs.replace(item, attributes=merge_attributes(item.attributes, changes))

    return edit
