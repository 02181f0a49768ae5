"""The recently active users that a worker keeps in memory."""

import threading
from collections import OrderedDict

import msgspec

from foldin.app.serving.pacing import throttled
from foldin.app.serving.taste_index import TasteIndex
from foldin.core.data.event_types import EventTypes
from foldin.core.data.records import DAY
from foldin.core.data.user import User
from foldin.core.model.model import Model
from foldin.core.model.profile import Profile, fold_in, published_taste
from foldin.core.numeric.arrays import Floats
from foldin.core.store.base import ABSENT, StoredUser

HOT_USER_TTL = 7 * DAY

_BYTES_PER_USER = 9_000
"""The fixed cost of a user: Python's objects, and the profile's candidate cache."""


class CachedUser(msgspec.Struct, eq=False, gc=False):
    """A stored user at one revision, with a profile that is folded in on first use.

    It and all its parts have `gc=False`, or the collector would stall the worker to walk them.
    """

    stored: StoredUser
    active_at: int = 0
    slot: int = -1
    _profile: Profile | None = None

    @classmethod
    def unknown(cls) -> CachedUser:
        return cls(StoredUser("", ABSENT, None, None))

    @property
    def user(self) -> User:
        return User.unpack(self.stored.document)

    def profile(self, model: Model, types: EventTypes) -> Profile:
        profile = self._profile
        if profile is None or not profile.fits(model):
            profile = self._profile = fold_in(model, self.user, types, published=self.stored.vector)
        return profile

    def taste(self, model: Model, types: EventTypes) -> Floats:
        published = published_taste(model, self.stored.vector)
        return self.profile(model, types).taste if published is None else published


class HotUsers:
    """A thread-safe LRU cache of users, within `budget` bytes and searchable by taste vector."""

    def __init__(self, taste_size: int, budget: int) -> None:
        self.budget = budget
        self.nbytes = 0
        self._taste_size = taste_size
        self._users: OrderedDict[str, CachedUser] = OrderedDict()
        self._tastes = TasteIndex(taste_size)
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._users)

    def get(self, user_id: str) -> CachedUser | None:
        return self._users.get(user_id)

    def snapshot(self) -> list[CachedUser]:
        with self._lock:
            return list(self._users.values())

    def has_room_for(self, cached: CachedUser) -> bool:
        return self.nbytes + self._bytes_of(cached) <= self.budget

    def touch(self, cached: CachedUser, moment: int) -> bool:
        """Marks a user as active. Returns False if this revision of them is not in the cache."""
        with self._lock:
            if cached.slot < 0:
                return False
            cached.active_at = moment
            self._users.move_to_end(cached.stored.user_id)
            return True

    def put(
        self, cached: CachedUser, taste: Floats, moment: int, *, evict_first: bool = False
    ) -> None:
        user_id = cached.stored.user_id
        with self._lock:
            self.drop(user_id)
            cached.active_at, cached.slot = moment, self._tastes.add(user_id, taste)
            self._users[user_id] = cached
            self._users.move_to_end(user_id, last=not evict_first)
            self.nbytes += self._bytes_of(cached)
            while self.nbytes > self.budget:
                self.drop(next(iter(self._users)))

    def drop(self, user_id: str) -> None:
        with self._lock:
            if cached := self._users.pop(user_id, None):
                self._tastes.remove(cached.slot)
                self.nbytes -= self._bytes_of(cached)
                cached.slot = -1

    def drain(self) -> None:
        """Evicts all users, throttled, since freeing them at once would stall every request."""
        with self._lock:
            user_ids = list(self._users)
        for user_id in throttled(user_ids):
            self.drop(user_id)

    def expire(self, moment: int) -> None:
        """Evicts the users who have been inactive for `HOT_USER_TTL`."""
        for cached in self.snapshot():
            if cached.active_at < moment - HOT_USER_TTL:
                self.drop(cached.stored.user_id)

    def nearest(self, taste: Floats, count: int) -> dict[str, float]:
        return self._tastes.search(taste, count)

    def _bytes_of(self, cached: CachedUser) -> int:
        """Estimates a user's size, allowing half the history and a few vectors for the profile."""
        document, vector = cached.stored.document or b"", cached.stored.vector or b""
        return _BYTES_PER_USER + len(document) * 3 // 2 + len(vector) + 20 * self._taste_size
