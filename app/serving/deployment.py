"""One model version in service, with its cache of hot users."""

import threading
import time
from collections.abc import Iterator, Sequence
from typing import Literal

from foldin.app.serving.hot_users import HOT_USER_TTL, CachedUser, HotUsers
from foldin.core.data.event_types import EventTypes
from foldin.core.data.records import SECOND, now
from foldin.core.model.model import Model
from foldin.core.registry.versions import Version
from foldin.core.store.base import ABSENT, Store

_USERS_PER_CHECK = 1_000
_OVERLAP = 2 * SECOND
"""Scans overlap by this much, since a write can become visible after its timestamp."""


class Deployment:
    """A loaded model and its hot users, whose vectors are valid for that model only."""

    def __init__(
        self, model: Model, version: Version | None, store: Store, types: EventTypes
    ) -> None:
        self.model = model
        """Replaced, within the same version, as new items are folded in."""
        self.version = version
        self.published_at = version.created_at if version else None
        self.recoveries = 0
        """The replica's `recoveries` when the model was read."""
        self.load_seconds = 0.0
        """How long it took to read the model and warm it up."""
        self.hot = HotUsers(model.als.size, budget=0)
        self.unknown_user = CachedUser.unknown()
        self._store = store
        self._types = types
        self._scanned_until = 0
        self._scan: Iterator[bool] | None = None
        self._scan_lock = threading.Lock()
        self._is_retired = False

    def make_hot(self, cached: CachedUser) -> Literal["hot", "cold", "unknown"]:
        """Caches a user or marks them as active. Returns which kind of user they were before."""
        if cached.stored.revision == ABSENT:
            return "unknown"
        moment = now()
        if self.hot.touch(cached, moment):
            return "hot"
        self.hot.put(cached, cached.profile(self.model, self._types).taste, moment)
        return "cold"

    def preload_users(self, seconds: float, *, catch_up: bool = False) -> bool:
        """Continues loading recently written users from the store. Returns whether any are left.

        It works for about `seconds`. Once all are loaded, `catch_up` starts a new scan for those
        written since.
        """
        until = time.monotonic() + seconds
        with self._scan_lock:
            if self._is_retired:
                return False
            if self._scan is None and (catch_up or not self._scanned_until):
                self._scan = self._scan_users()
            while self._scan and time.monotonic() < until:
                if not next(self._scan, False):
                    self._scan = None
            return self._scan is not None

    def cancel_scan(self) -> None:
        """Drops the scan in progress, whose current page may hold a deleted user."""
        with self._scan_lock:
            self._scan = None

    def retire(self) -> None:
        """Frees the hot users in the background. The model is freed after its last request."""
        self._is_retired = True
        self.cancel_scan()  # a scan refers back to this, and would keep the model mapped
        threading.Thread(target=self.hot.drain, daemon=True).start()

    def recheck(self, users: Sequence[CachedUser]) -> bool:
        """Evicts the deleted among these users and reloads the changed. True if there were any."""
        changed = False
        for start in range(0, len(users), _USERS_PER_CHECK):
            page = {
                cached.stored.user_id: cached for cached in users[start : start + _USERS_PER_CHECK]
            }
            revisions = zip(page, self._store.revisions(list(page)).users, strict=True)
            stale = [user_id for user_id, at in revisions if page[user_id].stored.revision != at]
            for user_id in stale:
                self.hot.drop(user_id)
            for stored in self._store.read_users(stale) if stale else ():
                if stored.revision != ABSENT:
                    active_at = max(page[stored.user_id].active_at, stored.revision)
                    self._put(CachedUser(stored), active_at)
            changed |= bool(stale)
        return changed

    def _scan_users(self) -> Iterator[bool]:
        """Caches the users written since the last scan, yielding after each.

        A user's revision is the time of their last write, so it serves as their last activity.
        """
        started, is_first = now(), not self._scanned_until
        for page in self._store.scan_users(
            max(self._scanned_until - _OVERLAP, started - HOT_USER_TTL)
        ):
            for stored in page:
                old, cached = self.hot.get(stored.user_id), CachedUser(stored)
                if is_first and not self.hot.has_room_for(cached):
                    self._scanned_until = started
                    return
                if old is None or old.stored.revision < stored.revision:
                    self._put(cached, stored.revision, evict_first=is_first)
                yield True
        self._scanned_until = started

    def _put(self, cached: CachedUser, active_at: int, *, evict_first: bool = False) -> None:
        self.hot.put(
            cached, cached.taste(self.model, self._types), active_at, evict_first=evict_first
        )
