"""The in-memory replica of a store's catalogue and live counts.

The counts are loaded from a snapshot, and kept current from the feed of changes since.
"""

import io
import logging
import threading
import uuid
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from foldin.core.catalogue.item import Item
from foldin.core.live.change import Change
from foldin.core.live.live import EarlyPositive, Live
from foldin.core.live.trending import Trending
from foldin.core.store.base import FEED_LENGTH, FEED_PAGE, FeedPage, FeedPosition, ItemPage, Store
from foldin.core.store.data_loss import TOMBSTONE, CatalogueDataLoss

_EPOCH = "live"
"""The stored value that names the current snapshot.

A recount starts a new epoch; checkpoints overwrite the snapshot within one.
"""
_CHANGES_PER_CHECKPOINT = 4_000
_ITEMS_PER_CHANGE = 20
_CHANGES_PER_LOCK = 64
"""The changes applied under one hold of the live lock, which lists wait for."""

_logger = logging.getLogger("foldin")
_decode_item = msgspec.msgpack.Decoder(Item).decode
_decode_change = msgspec.msgpack.Decoder(Change).decode
_decode_early_positives = msgspec.msgpack.Decoder(dict[int, list[EarlyPositive]]).decode


class Replica:
    """Keeps a `Live` in step with a store. Its methods are thread-safe, and block on the store."""

    def __init__(self, store: Store, live: Live | None = None) -> None:
        self.store = store
        self.live = live or Live()
        self.position: FeedPosition = ()
        self.recoveries = 0
        """How often the catalogue was replaced after a loss. Codes may then name other items."""
        self._epoch: bytes | None = None
        self._unsaved = 0
        self._catalogue_lock = threading.Lock()
        self._feed_lock = threading.RLock()

    def sync(self) -> None:
        """Bring the counts and the catalogue up to date. The first call loads everything.

        Only this recovers from `CatalogueDataLoss`. `sync_catalogue` raises it instead, since its
        caller may hold the lost codes.
        """
        with self._feed_lock:
            if self.store.read_value(_EPOCH) != self._epoch:
                self._load_snapshot()
            self.follow_feed()
        try:
            self.sync_catalogue()
        except CatalogueDataLoss as data_loss:
            with self._catalogue_lock:
                data_loss.recover(self._adopt_catalogue)

    def sync_catalogue(self) -> None:
        """Apply the items that changed since the last sync.

        All pages are read before any is applied. Applying is slow, so alternating the two would
        never catch up with a running import.
        """
        catalogue, pages = self.live.catalogue, deque[ItemPage]()
        with self._catalogue_lock:
            page = self.store.read_items(catalogue.version)
            while page.documents:
                pages.append(page)
                page = self.store.read_items(page.version)
            while pages:
                page = pages.popleft()
                changed = list(_items_of(page))
                with self.live.lock:
                    catalogue.update(changed, page.version)

    def follow_feed(self) -> None:
        """Apply the feed's new changes to the live counts."""
        with self._feed_lock:
            while (page := self._next_page()).changes:
                changes = sorted(map(_decode_change, page.changes), key=lambda each: each.at)
                for start in range(0, len(changes), _CHANGES_PER_LOCK):
                    with self.live.lock:
                        self.live.apply(*changes[start : start + _CHANGES_PER_LOCK])
                self.position = page.position
                self._unsaved += len(page.changes)
                if len(page.changes) < FEED_PAGE:
                    break

    def changes_ahead(self) -> Iterator[Change]:
        """Yield the feed's changes after this replica's position, without applying them."""
        position = self.position
        while (page := self.store.read_feed(position)).changes:
            yield from map(_decode_change, page.changes)
            position = page.position

    def checkpoint(self) -> None:
        """Save a snapshot if enough changes have come since the last one.

        The feed is bounded, and must always reach back to the snapshot.
        """
        with self._feed_lock:
            # A snapshot grows with the catalogue, and should cost less than the writes it covers.
            threshold = min(len(self.live.catalogue) // _ITEMS_PER_CHANGE, FEED_LENGTH // 4)
            if self._unsaved < max(_CHANGES_PER_CHECKPOINT, threshold):
                return
            self._unsaved = 0
            epoch, snapshot = self._epoch, self._snapshot()
        self.store.write_blob(_blob_name(epoch), snapshot)
        if self.store.read_value(_EPOCH) != epoch:
            self.store.delete_blob(_blob_name(epoch))

    def replace_counts(self, trending: Trending) -> None:
        """Publish counts recomputed from the histories, as of `position`, to all replicas."""
        with self._feed_lock:
            self.live.trending = trending
            epoch = uuid.uuid4().hex.encode()
            self.store.write_blob(_blob_name(epoch), self._snapshot())
            while not self.store.swap_value(_EPOCH, old := self.store.read_value(_EPOCH), epoch):
                pass
            self.store.delete_blob(_blob_name(old))
            self._epoch = epoch

    def _next_page(self) -> FeedPage:
        if (page := self.store.read_feed(self.position)).complete:
            return page
        self._load_snapshot()  # fallen behind the feed: a later checkpoint covers what it dropped
        return self.store.read_feed(self.position)

    def _adopt_catalogue(self, whole: ItemPage) -> None:
        """Replace the catalogue with the store's, after the store has lost changes.

        Only the items that differ are updated, so that lists wait for the lock no longer than
        usual.
        """
        catalogue, stored = self.live.catalogue, dict(_items_of(whole))
        changed, lost = [], []
        for code, held in enumerate(catalogue.items):
            if (item := stored.pop(code)) != held:
                changed.append((code, item))
                if item.item_id != held.item_id and held.item_id in catalogue.codes:
                    lost.append((code, Item(held.item_id, 0, deleted=True)))
        with self.live.lock:
            catalogue.update(lost, whole.version)
            for code, item in lost:
                del catalogue.codes[item.item_id]
                self.live.early_positives.pop(code, None)
            catalogue.update([*changed, *stored.items()], whole.version)
            self.recoveries += 1
        _logger.warning(
            "the store lost its latest changes to the catalogue, and %d new items", len(lost)
        )

    def _snapshot(self) -> bytes:
        with self.live.lock:
            counts: dict[str, Any] = self.live.trending.to_arrays()
        early_positives = np.frombuffer(msgspec.msgpack.encode(self.live.early_positives), np.uint8)
        file = io.BytesIO()
        np.savez(
            file, position=np.array(self.position, np.int64), first_picks=early_positives, **counts
        )
        return file.getvalue()

    def _load_snapshot(self) -> None:
        epoch = self.store.read_value(_EPOCH)
        snapshot = self.store.read_blob(_blob_name(epoch))
        if snapshot is None:  # there is none yet, or a newer one has just replaced it
            return
        saved = dict(np.load(io.BytesIO(snapshot)))
        self._epoch, self.position = epoch, tuple(saved.pop("position").tolist())
        early_positives = _decode_early_positives(saved.pop("first_picks").tobytes())
        trending = Trending.from_arrays(saved)
        with self.live.lock:
            self.live.trending, self.live.early_positives = trending, early_positives


def _items_of(page: ItemPage) -> Iterator[tuple[int, Item]]:
    for code, document in page.documents:
        if document == TOMBSTONE:
            yield code, Item(f"(lost item {code})", 0, deleted=True)
        else:
            yield code, _decode_item(document)


def _blob_name(epoch: bytes | None) -> str:
    return f"live/{(epoch or b'first').decode()}"
