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

HOT_FOR = 7 * DAY

_BYTES_PER_USER = 9_000
"""Python's own objects, and the profile's memo."""


class CachedUser(msgspec.Struct, eq=False, gc=False):
    """A user at one revision. The profile is made when it is first needed.

    It and all its parts have `gc=False`: the collector would stop the worker to walk hot users.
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
    """Past `budget` bytes, the least recently active go. Any thread may call any method."""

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

    def everyone(self) -> list[CachedUser]:
        with self._lock:
            return list(self._users.values())

    def has_room_for(self, held: CachedUser) -> bool:
        return self.nbytes + self._bytes_of(held) <= self.budget

    def touch(self, held: CachedUser, moment: int) -> bool:
        """Note that a user is active. False if they are not hot, at this revision."""
        with self._lock:
            if held.slot < 0:
                return False
            held.active_at = moment
            self._users.move_to_end(held.stored.user_id)
            return True

    def put(self, held: CachedUser, taste: Floats, moment: int, *, first_out: bool = False) -> None:
        user_id = held.stored.user_id
        with self._lock:
            self.drop(user_id)
            held.active_at, held.slot = moment, self._tastes.add(user_id, taste)
            self._users[user_id] = held
            self._users.move_to_end(user_id, last=not first_out)
            self.nbytes += self._bytes_of(held)
            while self.nbytes > self.budget:
                self.drop(next(iter(self._users)))

    def drop(self, user_id: str) -> None:
        with self._lock:
            if held := self._users.pop(user_id, None):
                self._tastes.remove(held.slot)
                self.nbytes -= self._bytes_of(held)
                held.slot = -1

    def drain(self) -> None:
        """Drop everybody, a few at a time. Freeing all at once would stop every request."""
        with self._lock:
            user_ids = list(self._users)
        for user_id in throttled(user_ids):
            self.drop(user_id)

    def expire(self, moment: int) -> None:
        for held in self.everyone():
            if held.active_at < moment - HOT_FOR:
                self.drop(held.stored.user_id)

    def nearest(self, taste: Floats, count: int) -> dict[str, float]:
        return self._tastes.search(taste, count)

    def _bytes_of(self, held: CachedUser) -> int:
        """With room for the profile: half the size of the history, and a few vectors."""
        document, vector = held.stored.document or b"", held.stored.vector or b""
        return _BYTES_PER_USER + len(document) * 3 // 2 + len(vector) + 20 * self._taste_size
