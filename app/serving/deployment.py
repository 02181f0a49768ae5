"""One model version in service, with the users who are hot under it."""

import threading
import time
from collections.abc import Iterator, Sequence
from typing import Literal

from foldin.app.serving.hot_users import HOT_FOR, CachedUser, HotUsers
from foldin.core.data.event_types import EventTypes
from foldin.core.data.records import SECOND, now
from foldin.core.model.model import Model
from foldin.core.store.base import ABSENT, Store

_USERS_PER_CHECK = 1_000
_OVERLAP = 2 * SECOND
"""A write can become visible a little after the time that it carries."""


class Deployment:
    def __init__(
        self, model: Model, published_at: int | None, store: Store, types: EventTypes
    ) -> None:
        self.model = model
        """Replaced, within the same version, as new items are placed."""
        self.published_at = published_at
        self.load_seconds = 0.0
        """To read the model and warm it up."""
        self.hot = HotUsers(model.als.size, budget=0)
        self.nobody = CachedUser.unknown()
        self._store = store
        self._types = types
        self._scanned_to = 0
        self._scan: Iterator[bool] | None = None
        self._scan_lock = threading.Lock()
        self._is_retired = False

    def make_hot(self, held: CachedUser) -> Literal["hot", "cold", "unknown"]:
        """Returns what the user was until now."""
        if held.stored.revision == ABSENT:
            return "unknown"
        moment = now()
        if self.hot.touch(held, moment):
            return "hot"
        self.hot.put(held, held.profile(self.model, self._types).taste, moment)
        return "cold"

    def preload_users(self, seconds: float, *, catch_up: bool = False) -> bool:
        """Go on loading the recently written users from the store, for about this long.

        Once they are all loaded, `catch_up` starts again, with those written since.
        Returns whether any are left.
        """
        until = time.monotonic() + seconds
        with self._scan_lock:
            if self._is_retired:
                return False
            if self._scan is None and (catch_up or not self._scanned_to):
                self._scan = self._scanning()
            while self._scan and time.monotonic() < until:
                if not next(self._scan, False):
                    self._scan = None
            return self._scan is not None

    def forget_scan(self) -> None:
        """The page that it holds may have a user who has been deleted since."""
        with self._scan_lock:
            self._scan = None

    def retire(self) -> None:
        """The model goes with its last request, and the hot users in the background."""
        self._is_retired = True
        self.forget_scan()  # a scan refers back to this, and would keep the model mapped
        threading.Thread(target=self.hot.drain, daemon=True).start()

    def recheck(self, users: Sequence[CachedUser]) -> bool:
        """Drop the deleted ones among hot users, and read the changed again. True if any was."""
        changed = False
        for start in range(0, len(users), _USERS_PER_CHECK):
            page = {held.stored.user_id: held for held in users[start : start + _USERS_PER_CHECK]}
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

    def _scanning(self) -> Iterator[bool]:
        """Pauses after each user. A revision is also the time of its write."""
        started, is_first = now(), not self._scanned_to
        for page in self._store.scan_users(max(self._scanned_to - _OVERLAP, started - HOT_FOR)):
            for stored in page:
                old, held = self.hot.get(stored.user_id), CachedUser(stored)
                if is_first and not self.hot.has_room_for(held):
                    self._scanned_to = started
                    return
                if old is None or old.stored.revision < stored.revision:
                    self._put(held, stored.revision, first_out=is_first)
                yield True
        self._scanned_to = started

    def _put(self, held: CachedUser, active_at: int, *, first_out: bool = False) -> None:
        self.hot.put(held, held.taste(self.model, self._types), active_at, first_out=first_out)
