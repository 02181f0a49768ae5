"""Failovers that lose writes: a Redis replica is promoted before it has received them."""

from contextlib import ExitStack, suppress

import numpy as np
import pytest
import redis
from msgspec.structs import replace

from foldin.core.data.history import History, Record
from foldin.core.data.user import User
from foldin.core.errors import StoreRefused, StoreUnavailable
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings
from foldin.core.store.data_loss import CatalogueDataLoss
from foldin.core.store.opening import open_store
from foldin.core.store.redis.shards import Shards
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, adding
from tests.redis_groups import ClusterGroup, SentinelGroup
from tests.service_process import eventually, frozen

USERS = [f"user {number}" for number in range(30)]


class Process:
    """The store, replica and writer of one worker or import."""

    def __init__(self, store):
        self.store = store
        self.replica = Replica(store)
        self.replica.sync()
        self.catalogue = self.replica.live.catalogue
        self._writer = StoreWriter(self.replica, Settings().types)

    def rate(self, users, item):
        (code,) = self._writer.item_codes([item])
        self.rate_code(users, code)

    def rate_code(self, users, code):
        self._writer.edit_users(
            dict.fromkeys(users, adding(History.of([Record(code, None, 5, 0)])))
        )

    def hide(self, item_id):
        self._writer.edit_items({item_id: lambda x: replace(x, attributes={"available": False})})

    def rated_by(self, user):
        (stored,) = self.store.read_users([user])
        self.replica.sync_catalogue()
        return self.catalogue.decode(User.unpack(stored.document).history.records["item"])

    def listable(self):
        return set(self.catalogue.decode(np.flatnonzero(self.catalogue.listable())))


def once_available(call):
    def succeeds():
        with suppress(StoreUnavailable):
            return [call()]

    return eventually(succeeds)[0]


@pytest.fixture
def start_process():
    """Unless told to, a process waits for no replica, so that a failover can lose its writes."""
    with ExitStack() as stores:

        def start(url, redis_wait_for_replicas=0):
            settings = Settings(store=url, redis_wait_for_replicas=redis_wait_for_replicas)
            return Process(stores.enter_context(open_store(settings)))

        yield lambda url, **settings: once_available(lambda: start(url, **settings))


@pytest.fixture
def sentinel(tmp_path):
    with SentinelGroup(tmp_path) as group:
        yield group.start(replica=True)


@pytest.fixture
def cluster(tmp_path):
    with ClusterGroup(tmp_path) as group:
        yield group.start(replica=True)


def test_a_worker_gives_up_a_lost_code_that_another_item_has_taken(sentinel, start_process):
    worker = start_process(sentinel.url)
    worker.rate(USERS, "kept")
    with sentinel.losing_writes():
        worker.rate(USERS, "lost")
        worker.rate(USERS, "lost too")
        worker.hide("kept")
        worker.replica.sync()
        lost_revisions = worker.store.revisions(USERS).users
    sentinel.promote_replica()
    newcomer = start_process(sentinel.url)
    newcomer.rate(USERS, "new")
    for _ in range(3):  # until the version is beyond the one that the worker has seen
        newcomer.rate(["other"], f"filler {len(newcomer.catalogue)}")
    assert newcomer.catalogue.codes["new"] == worker.catalogue.codes["lost"]

    once_available(lambda: worker.store.read_feed(()))
    registry = Registry(worker.store, Settings(store=sentinel.url))
    for refused in (
        lambda: worker.rate(["ada"], "lost"),
        lambda: worker.store.revisions(["ada"]),
        lambda: worker.store.write_vectors([]),
        worker.replica.sync_catalogue,
        lambda: registry.publish({}, {}),
        lambda: registry.publish({}, {}, held_back="worse"),
    ):
        with pytest.raises(CatalogueDataLoss):
            refused()
    assert not registry.state().versions
    stale_code = worker.catalogue.codes["lost"]
    worker.replica.sync()
    with pytest.raises(CatalogueDataLoss):
        worker.rate_code(["ada"], stale_code)

    worker.rate(["ada"], "lost")
    assert newcomer.rated_by("ada") == worker.rated_by("ada") == ["lost"]
    assert worker.rated_by(USERS[0]) == ["kept", "new"]
    assert list(worker.catalogue.items) == list(newcomer.catalogue.items)
    assert worker.catalogue.codes == newcomer.catalogue.codes
    assert {"kept", "new", "lost"} <= worker.listable()
    assert not set(lost_revisions) & set(worker.store.revisions(USERS).users)
    # The feed has given every change since, though it had gone back.
    popularity = worker.replica.live.trending.popularity
    assert popularity[worker.catalogue.codes["new"]] >= 2 * len(USERS)


def test_a_lost_code_that_other_masters_histories_hold_is_never_given_again(cluster, start_process):
    url = cluster.url_of(*cluster.masters)
    idle, worker = start_process(url), start_process(url)
    worker.rate(USERS, "kept")
    with cluster.losing_writes():
        start_process(url).rate(USERS, "lost")
        worker.replica.sync()
    cluster.promote_replica()
    homes = {user: cluster.first_master_of(Shards("foldin").of(user).feed) for user in USERS}
    expected = {
        user: ["kept"] + ["(lost item 1)"] * (home is not cluster.master)
        for user, home in homes.items()
    }

    # It has seen nothing that is lost, and still it must not take the next code.
    once_available(lambda: idle.rate(["ada"], "new"))
    once_available(worker.replica.sync)
    for process in (idle, worker, start_process(url)):
        assert {user: process.rated_by(user) for user in USERS} == expected
        assert process.rated_by("ada") == ["new"]
        assert process.listable() == {"kept", "new"}
        assert "lost" not in process.catalogue.codes


def test_a_store_that_is_emptied_under_a_worker_leaves_it_no_item(redis_url, start_process):
    worker = start_process(redis_url)
    worker.rate(["ada"], "lost")
    redis.Redis.from_url(redis_url).flushall()
    worker.replica.sync()
    assert (worker.listable(), len(worker.catalogue)) == (set(), 1)


def test_a_process_that_slept_while_redis_was_emptied_and_refilled_notices(
    redis_url, start_process
):
    sleeper = start_process(redis_url)
    sleeper.rate(["ada"], "old")
    redis.Redis.from_url(redis_url).flushall()
    for item in ("new", "newer"):
        start_process(redis_url).rate(["bob"], item)
    with pytest.raises(CatalogueDataLoss):
        sleeper.rate(["ada"], "old")
    with pytest.raises(CatalogueDataLoss):
        Registry(sleeper.store, Settings(store=redis_url)).publish({}, {})
    sleeper.replica.sync()
    assert sleeper.rated_by("bob") == ["new", "newer"]


def test_a_write_that_waits_for_a_replica_is_refused_or_survives(sentinel, start_process):
    sentinel.replica.client.config_set("appendfsync", "no")
    with pytest.raises(StoreRefused, match=f":{sentinel.replica.port} can lose"):
        open_store(Settings(store=sentinel.url))
    sentinel.replica.client.config_set("appendfsync", "always")

    worker = start_process(sentinel.url, redis_wait_for_replicas=1)
    worker.rate(USERS, "kept")
    with frozen(sentinel.replica.process.pid):
        for _ in ("the first try", "a retry, which finds the rating stored"):
            with pytest.raises(StoreUnavailable, match="0 of the 1"):
                worker.rate(["ada"], "kept")
    sentinel.promote_replica()

    # The old master lives on, and would take writes that are then lost.
    sentinel.master.client.flushall()
    eventually(lambda: worker.store.read_value("format"))
    assert [worker.rated_by(user) for user in USERS] == [["kept"]] * len(USERS)
