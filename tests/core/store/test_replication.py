"""By default a write waits for its master's replicas, so that a failover loses none."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from foldin.core.errors import StoreRefused, StoreUnavailable
from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, UserWrite
from foldin.core.store.opening import open_store
from foldin.core.store.redis.cluster import Cluster
from foldin.core.store.redis.sentinels import Sentinels
from foldin.core.store.redis.shards import Shards
from foldin.core.store.redis.url import RedisUrl
from tests.redis_groups import ClusterGroup, SentinelGroup, await_replica
from tests.service_process import eventually, frozen


def create(store, user_id):
    return store.write_users([UserWrite(user_id, ABSENT, b"history", None)]) == [True]


def takes_writes(store):
    with suppress(StoreUnavailable):
        store.swap_value("probe", store.read_value("probe"), b"1")
        return True


def waits(server):
    return server.client.info("commandstats").get("cmdstat_wait", {}).get("calls", 0)


@pytest.fixture
def pair(start_redis):
    master = start_redis(repl_diskless_sync_delay=0)
    replica = start_redis(replicaof=f"127.0.0.1 {master.port}")
    await_replica(master)
    return master, replica


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_planned_failover_loses_no_write_and_revives_no_user(tmp_path, replicas):
    kept, deleted, stop = [], [], threading.Event()

    def write(store):
        for number in count():
            if stop.is_set():
                return
            with suppress(StoreUnavailable):
                if not create(store, user := str(number)):
                    continue
                if number % 2:
                    kept.append(user)
                    continue
                (revision,) = store.revisions([user]).users
                if revision and store.write_users([UserWrite(user, revision, None, None)])[0]:
                    deleted.append(user)

    with SentinelGroup(tmp_path) as group, ThreadPoolExecutor() as pool:
        group.start(replica=replicas)
        with open_store(Settings(store=group.url)) as store:
            writing = pool.submit(write, store)
            try:
                eventually(lambda: deleted)
                group.fail_over()
                enough = len(kept) + 50
                eventually(lambda: len(kept) > enough or writing.done())
            finally:
                stop.set()
            writing.result()
        group.master.kill()
        with open_store(Settings(store=group.url)) as store:
            assert ABSENT not in store.revisions(kept).users
            assert set(store.revisions(deleted).users) == {ABSENT}


def test_a_new_master_takes_writes_alone_and_waits_again_once_it_has_a_replica(tmp_path):
    with SentinelGroup(tmp_path) as group:
        old, new = group.start(replica=True).master, group.replica
        with open_store(Settings(store=group.url)) as store:
            group.fail_over()
            old.kill()
            eventually(lambda: takes_writes(store))
            before = waits(new)
            assert create(store, "ada") and waits(new) == before

            old.start()
            old.client.replicaof("127.0.0.1", new.port)
            eventually(lambda: takes_writes(store) and waits(new) > before)
            with frozen(old.process.pid), pytest.raises(StoreUnavailable, match="0 of the 1"):
                create(store, "bob")


def test_a_replica_that_is_down_counts_only_where_the_sentinels_have_no_majority(tmp_path):
    with SentinelGroup(tmp_path) as group:
        group.start(replica=True, sentinels=3, failover_after_ms=3_000)
        with open_store(Settings(store=group.url)) as store:
            group.replica.kill()
            eventually(lambda: takes_writes(store))
            for sentinel in group.sentinels[1:]:
                sentinel.kill()
            eventually(lambda: not takes_writes(store))


def test_sentinel_names_the_new_master_from_its_promotion_on(tmp_path):
    with SentinelGroup(tmp_path) as group:
        port = group.start(replica=2).fail_over()
        topology = Sentinels(RedisUrl.parse(group.url), "main")
        topology.close()
        assert topology.master_of("key").port == port


def test_a_cluster_acknowledges_no_history_whose_item_a_failover_could_lose(tmp_path, monkeypatch):
    read_map = Cluster._read_map

    def keep_the_replica(cluster, address):
        """Nodes learn of a new replica at different times, and soon take a frozen one for dead."""
        return cluster._map if cluster.replicas() else read_map(cluster, address)

    monkeypatch.setattr(Cluster, "_read_map", keep_the_replica)
    with ClusterGroup(tmp_path) as group:
        group.start(replica=True)
        homes = {str(n): group.first_master_of(Shards("foldin").of(str(n)).feed) for n in range(30)}
        user = next(user for user, home in homes.items() if home is not group.master)
        with open_store(Settings(store=group.url)) as store:

            def waits_for_the_replica():
                before = waits(group.master)
                store.write_items(store.revisions([]).catalogue, {0: b"item"})
                return waits(group.master) > before

            eventually(waits_for_the_replica)
            with frozen(group.replica.process.pid):
                with pytest.raises(StoreUnavailable, match="0 of the 1"):
                    store.write_items(store.revisions([]).catalogue, {1: b"new item"})
                with pytest.raises(StoreUnavailable, match="0 of the 1"):
                    create(store, user)
            assert create(store, user)


def test_a_master_with_no_replica_is_not_asked_to_wait_until_it_gains_one(start_redis):
    master = start_redis(repl_diskless_sync_delay=0)
    with open_store(Settings(store=master.url)) as store:
        assert create(store, "ada")
        store.ensure_durable()
        assert waits(master) == 0
        start_redis(replicaof=f"127.0.0.1 {master.port}")
        eventually(lambda: takes_writes(store) and waits(master))


def test_a_master_whose_replica_was_promoted_by_hand_refuses_writes_for_a_while(pair, monkeypatch):
    master, replica = pair
    with open_store(Settings(store=master.url)) as store:
        replica.client.replicaof("NO", "ONE")
        for user in ("ada", "bob"):
            with pytest.raises(StoreUnavailable, match="0 of the 1"):
                create(store, user)
        monkeypatch.setattr("foldin.core.store.redis.standalone._DOWN_AFTER_SECONDS", 0)
        eventually(lambda: takes_writes(store))


def test_a_full_redis_can_still_confirm_that_its_replica_has_everything(pair):
    with open_store(Settings(store=pair[0].url)) as store:
        pair[0].client.config_set("maxmemory", 1)
        store.ensure_durable()
        with frozen(pair[1].process.pid), pytest.raises(StoreUnavailable, match="0 of the 1"):
            store.ensure_durable()


def test_a_master_that_has_a_replica_and_refuses_wait_is_refused_at_the_start(pair):
    master, _ = pair
    master.client.execute_command("ACL", "SETUSER", "default", "-wait")
    with pytest.raises(StoreRefused, match=r"add \+wait"):
        open_store(Settings(store=master.url))
    with open_store(Settings(store=master.url, redis_wait_for_replicas=0)) as store:
        assert create(store, "ada")
