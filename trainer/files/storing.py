"""Writing what was read to the store, in short transactions that are safe to repeat."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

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


def store_item_attributes(ledger: Ledger, changes: Mapping[str, Changes]) -> int:
    return ledger.edit_items({item_id: _changing_item(each) for item_id, each in changes.items()})


def restore_items(ledger: Ledger, items: list[Item]) -> int:
    return ledger.edit_items({item.item_id: _restoring(item) for item in items})


def _edit_users(ledger: Ledger, edits: Iterable[tuple[str, UserEdit, int]], rows: int) -> int:
    """Each edit comes with the number of rows that it stores."""
    pending: dict[str, UserEdit] = {}
    changed = size = 0
    with tqdm(
        desc="Storing", total=rows, unit=" rows", unit_scale=True, disable=None, leave=False
    ) as bar:
        for user_id, edit, count in edits:
            pending[user_id] = edit
            size += count
            if len(pending) >= _USERS_PER_WRITE or size >= _RECORDS_PER_WRITE:
                changed += ledger.edit_users(pending, announce=False)
                bar.update(size)
                pending, size = {}, 0
        return changed + ledger.edit_users(pending, announce=False)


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
