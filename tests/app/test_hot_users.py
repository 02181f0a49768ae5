"""A worker's cache of recently active users."""

import gc
import weakref

import numpy as np

from foldin.app.serving.deployment import Deployment
from foldin.app.serving.hot_users import HOT_USER_TTL, CachedUser, HotUsers
from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import History, Record
from foldin.core.data.user import User
from foldin.core.model.model import NO_MODEL
from foldin.core.store.base import StoredUser
from foldin.core.store.sqlite import SqliteStore

EAST, NORTH = np.eye(2, dtype=np.float32)


def put(hot, user_id, taste=EAST, moment=0):
    cached = CachedUser(StoredUser(user_id, 1, b"x" * 1000, None))
    hot.put(cached, taste, moment)
    return cached


def test_memory_stays_within_the_budget_however_many_users_come():
    hot = HotUsers(2, budget=100_000)
    regular = put(hot, "regular")
    for number in range(5000):
        put(hot, f"visitor-{number}")
        assert hot.touch(regular, number)
        assert hot.nbytes <= 100_000
    assert hot.get("visitor-0") is None
    assert hot.nearest(EAST, 5000).keys() == {cached.stored.user_id for cached in hot.snapshot()}


def test_a_user_who_comes_again_is_found_once_and_by_their_new_taste():
    hot = HotUsers(2, budget=10**6)
    before = put(hot, "ada", EAST)
    put(hot, "ada", NORTH)
    assert hot.nearest(EAST, 10) == {}
    assert hot.nearest(NORTH, 10) == {"ada": 1}
    assert not hot.touch(before, 0)


def test_everybody_is_still_found_after_the_index_grows():
    hot = HotUsers(2, budget=10**8)
    for number in range(3000):
        put(hot, str(number))
    assert len(hot.nearest(EAST, 10_000)) == 3000


def test_users_go_after_a_week_without_activity():
    hot = HotUsers(2, budget=10**6)
    put(hot, "idle")
    hot.touch(put(hot, "active"), HOT_USER_TTL)
    hot.expire(HOT_USER_TTL + 1)
    assert list(hot.nearest(EAST, 10)) == ["active"]


def test_hot_users_give_the_garbage_collector_nothing_to_walk():
    hot, types = HotUsers(NO_MODEL.als.size, budget=10**8), EventTypes()
    document = User(History.of([Record(0, None, 5, 1)])).pack()

    def objects_after_adding(numbers):
        for number in numbers:
            cached = CachedUser(StoredUser(str(number), 1, document, None))
            hot.put(cached, cached.profile(NO_MODEL, types).taste, 0)
        gc.collect()
        return len(gc.get_objects())

    before = objects_after_adding(range(10))
    assert objects_after_adding(range(10, 1010)) - before < 500
    assert len(hot) == 1010


def test_draining_drops_everybody():
    hot = HotUsers(2, budget=10**8)
    for number in range(1000):
        put(hot, str(number))
    hot.drain()
    assert (len(hot), hot.nbytes, hot.nearest(EAST, 10)) == (0, 0, {})


def test_a_deployment_that_retires_while_it_preloads_is_freed_without_the_collector(tmp_path):
    with SqliteStore(tmp_path) as store:
        deployment = Deployment(NO_MODEL, None, store, EventTypes())
        assert deployment.preload_users(0)
        deployment.retire()
        assert not deployment.preload_users(0)
        left = weakref.ref(deployment)
        del deployment
        assert left() is None
