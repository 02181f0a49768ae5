"""Two instances of the service on one store, through reshardings and failovers."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from foldin.core.store.redis.shards import Shards
from tests.calls import history_of, ids, list_of, new_fan, new_id, ok, rate, send_event
from tests.redis_groups import PASSWORD, ClusterGroup, SentinelGroup, await_replica
from tests.service_process import FOLDIN, environment_of, eventually
from tests.traffic import Traffic


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, _trained_keys):
    with ClusterGroup(tmp_path_factory.mktemp("cluster")) as group:
        group.start(replica=True)
        for key, value in _trained_keys.items():
            group.first_master_of(key.decode()).client.restore(key, 0, value)
        yield group


@pytest.fixture(scope="module")
def instances(serve_for_module, cluster):
    """They wait for no replica, so that a failover can lose their writes."""
    urls = map(cluster.url_of, cluster.masters[:2])
    return [serve_for_module(url, redis_wait_for_replicas=0) for url in urls]


def listed(http, user):
    """The items that the user can be recommended, read once the store answers."""
    return ids(eventually(lambda: "degraded" not in (x := list_of(http, user, k=1000)) and x))


def test_the_next_request_to_one_instance_reflects_a_write_to_the_other(instances):
    for writer, reader in ((one.http, other.http) for one, other in (instances, instances[::-1])):
        user, new = new_fan(writer, "Crime"), new_id()
        rated, hidden, deleted = ids(list_of(reader, user, k=3))
        rate(writer, user, [rated])
        ok(writer.patch(f"/v1/items/{hidden}", json={"available": False}))
        ok(writer.delete(f"/v1/items/{deleted}"))
        ok(writer.put(f"/v1/items/{new}", json={"genres": ["Crime"]}))
        assert {rated, hidden, deleted, new} & set(ids(list_of(reader, user, k=1000))) == {new}
        ok(writer.delete(f"/v1/users/{user}"))
        assert list_of(reader, user)["strategy"] != "personalized"


def test_instances_that_write_new_items_to_one_user_at_once_lose_and_mix_up_none(instances):
    user, items = new_id(), [[new_id() for _ in range(15)] for _ in instances]

    def click(instance, its_items):
        for item in its_items:
            send_event(instance.http, user, item, event_id=item)

    with ThreadPoolExecutor() as pool:
        list(pool.map(click, instances, items))
    for instance in instances:
        events = history_of(instance.http, user)["events"]
        assert {x["event_id"]: x["item_id"] for x in events} == {x: x for y in items for x in y}


def test_no_list_fails_and_no_write_is_lost_while_every_shard_moves(instances, cluster):
    with Traffic(instances[0], retry=True) as traffic:
        for shard in Shards("foldin").all:
            source = cluster.first_master_of(shard.feed)
            target = cluster.masters[cluster.masters.index(source) - 1]
            with cluster.moving_slot(shard.feed, source, target) as move:
                move(5)
                assert "degraded" not in list_of(instances[1].http, "user-1")
        traffic.flow()


def test_after_a_failover_that_loses_an_item_no_instance_takes_another_for_it(instances, cluster):
    one, other = (instance.http for instance in instances)
    users = [new_id() for _ in range(20)]
    with cluster.losing_writes():
        ok(one.post("/v1/events", json=[{"user_id": user, "item_id": "lost"} for user in users]))
        assert "lost" in listed(other, "user-1")
    assert all(list_of(http, "user-1")["degraded"] for http in (one, other))
    cluster.promote_replica()

    eventually(lambda: other.put("/v1/items/new", json={}).is_success)
    for http in (one, other):
        assert {"lost", "new"} & set(listed(http, "user-1")) == {"new"}
        assert all("new" in listed(http, user) for user in users)
        (name,) = {x["item_id"] for user in users for x in history_of(http, user)["events"]}
        assert name.startswith("(lost item")
    for instance in instances:
        assert "the store lost" in instance.log
        assert "Traceback" not in instance.log and "redis-password" not in instance.log


@pytest.mark.soak
@pytest.mark.parametrize("kind", [SentinelGroup, ClusterGroup])
def test_with_a_replica_to_wait_for_killed_masters_lose_no_write(kind, serve, sample, tmp_path):
    with kind(tmp_path) as group:
        if kind is SentinelGroup:
            group.start(replica=True, sentinels=3, failover_after_ms=2_000)
        else:
            group.start(replica=True, failover_after_ms=2_000)
            for other in set(group.masters) - {group.master}:
                group.add_replica(other)
        settings = {"store": group.url}
        for command in (["import", sample.ratings, "--items", sample.items], ["train"]):
            subprocess.run([FOLDIN, *command], env=environment_of(**settings), check=True)
        service, master, replica = serve(**settings), group.master, group.replica
        with Traffic(service, retry=True, users=8) as traffic:
            for _ in range(3):
                traffic.flow()
                master.kill()
                assert len(ids(list_of(service.http, "user-1"))) == 10
                eventually(lambda new=replica: group.is_master(new))
                master.start()
                master, replica = replica, master
                await_replica(master)
            if kind is ClusterGroup:
                reshard = ["--cluster", "rebalance", f"127.0.0.1:{master.port}", "--cluster-weight"]
                weight = master.client.execute_command("CLUSTER", "MYID").decode() + "=2"
                login = ["-a", PASSWORD, "--no-auth-warning"]
                subprocess.run(["redis-cli", *login, *reshard, weight], check=True)
        assert "redis-password" not in service.log
