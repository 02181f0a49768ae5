"""Keeps a `Live` in step with the store: a snapshot, plus the feed of changes since."""

import io
import threading
import uuid
from collections.abc import Iterator
from dataclasses import asdict

import msgspec
import numpy as np

from core.live.catalogue import Item
from core.live.change import Change
from core.live.live import FirstPick, Live
from core.live.trending import Trending
from core.store.base import FeedPosition, Store

_EPOCH = "live"
"""Names the current snapshot. A recount starts a new epoch; checkpoints overwrite within one."""
_CHANGES_PER_CHECKPOINT = 4_000
_CHANGES_PER_TURN = 64
"""Lists wait for the lock meanwhile."""

_decode_item = msgspec.msgpack.Decoder(Item).decode
_decode_change = msgspec.msgpack.Decoder(Change).decode
_decode_first_picks = msgspec.msgpack.Decoder(dict[int, list[FirstPick]]).decode


class Mirror:
    """Any thread may call any method. All of them wait for the store."""

    def __init__(self, store: Store, live: Live | None = None) -> None:
        self.store = store
        self.live = live or Live()
        self.position: FeedPosition = ()
        self._epoch: bytes | None = None
        self._unsaved = 0
        self._catalogue_lock = threading.Lock()
        self._feed_lock = threading.RLock()

    def sync(self) -> None:
        """Bring everything up to date. The first call loads it all."""
        with self._feed_lock:
            if self.store.read_value(_EPOCH) != self._epoch:
                self._load_snapshot()
            self.follow_feed()
        self.sync_catalogue()

    def sync_catalogue(self) -> None:
        catalogue = self.live.catalogue
        with self._catalogue_lock:
            while (page := self.store.read_items(catalogue.version)).documents:
                changed = [(code, _decode_item(document)) for code, document in page.documents]
                with self.live.lock:
                    catalogue.update(changed, page.version)

    def follow_feed(self) -> None:
        with self._feed_lock:
            page = self.store.read_feed(self.position)
            if not page.complete:
                # Fallen behind the feed: a later checkpoint covers what it has dropped.
                self._load_snapshot()
                page = self.store.read_feed(self.position)
            while page.changes:
                changes = sorted(map(_decode_change, page.changes), key=lambda each: each.at)
                for start in range(0, len(changes), _CHANGES_PER_TURN):
                    with self.live.lock:
                        self.live.apply(*changes[start : start + _CHANGES_PER_TURN])
                self.position = page.position
                self._unsaved += len(page.changes)
                page = self.store.read_feed(self.position)

    def changes_ahead(self) -> Iterator[Change]:
        """What the feed holds beyond this mirror, without applying it."""
        position = self.position
        while (page := self.store.read_feed(position)).changes:
            yield from map(_decode_change, page.changes)
            position = page.position

    def checkpoint(self) -> None:
        """Save the state now and then, so that the bounded feed always reaches back to it."""
        with self._feed_lock:
            if self._unsaved < _CHANGES_PER_CHECKPOINT:
                return
            self._unsaved = 0
            epoch, snapshot = self._epoch, self._snapshot()
        self.store.write_blob(_blob_name(epoch), snapshot)
        if self.store.read_value(_EPOCH) != epoch:
            self.store.delete_blob(_blob_name(epoch))

    def rebase(self, trending: Trending) -> None:
        """Give every mirror counts that were made afresh from the histories, as of `position`."""
        with self._feed_lock:
            self.live.trending = trending
            epoch = uuid.uuid4().hex.encode()
            self.store.write_blob(_blob_name(epoch), self._snapshot())
            while not self.store.swap_value(_EPOCH, old := self.store.read_value(_EPOCH), epoch):
                pass
            self.store.delete_blob(_blob_name(old))
            self._epoch = epoch

    def _snapshot(self) -> bytes:
        with self.live.lock:
            counts = asdict(self.live.trending)
        first_picks = np.frombuffer(msgspec.msgpack.encode(self.live.first_picks), np.uint8)
        file = io.BytesIO()
        np.savez(
            file, position=np.array(self.position, np.int64), first_picks=first_picks, **counts
        )
        return file.getvalue()

    def _load_snapshot(self) -> None:
        epoch = self.store.read_value(_EPOCH)
        snapshot = self.store.read_blob(_blob_name(epoch))
        if snapshot is None:  # there is none yet, or a newer one has just replaced it
            return
        saved = dict(np.load(io.BytesIO(snapshot)))
        self._epoch, self.position = epoch, tuple(saved.pop("position").tolist())
        first_picks = _decode_first_picks(saved.pop("first_picks").tobytes())
        trending = Trending(**{name: x if x.ndim else x.item() for name, x in saved.items()})
        with self.live.lock:
            self.live.trending, self.live.first_picks = trending, first_picks


def _blob_name(epoch: bytes | None) -> str:
    return f"live/{(epoch or b'first').decode()}"
