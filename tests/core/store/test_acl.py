"""The ACL rules in docs/storage.md allow all that foldin does."""

import re
from pathlib import Path

from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, CHUNK_BYTES, UserWrite
from foldin.core.store.opening import open_store
from tests.redis_groups import CATALOGUE, ClusterGroup, SentinelGroup

DOCS = (Path(__file__).parents[3] / "docs" / "storage.md").read_text()
FOR_REDIS, FOR_SENTINEL = (line.split() for line in re.findall(r"(?m)^ACL SETUSER .*", DOCS))


def as_documented_user(url):
    return re.sub("//.*@", "//foldin:PASSWORD@", url)


def use_every_command(store):
    ids = [str(number) for number in range(100)]
    assert all(store.write_users([UserWrite(each, ABSENT, b"history", b"change") for each in ids]))
    users = [user for page in store.scan_users() for user in page]
    store.write_vectors([(user.user_id, user.revision, b"vector") for user in users])
    assert len(store.read_feed(()).changes) == len(users) == len(ids)
    assert all(store.write_users([UserWrite(x.user_id, x.revision, None, None) for x in users]))
    for document in (b"old", b"new"):
        assert store.write_items(store.revisions(ids).catalogue, {0: document})
        store.write_blob("model", document * CHUNK_BYTES)
    assert store.read_items(0).documents == [(0, b"new")]
    assert store.read_blob("model") == b"new" * CHUNK_BYTES
    store.delete_blob("model")
    store.add_counts({"served": 1})
    assert store.read_counts() == {"served": 1}
    assert store.write_count()
    store.ensure_durable()


def refusals(servers):
    return [entry for each in servers for entry in each.client.execute_command("ACL", "LOG")]


def test_the_documented_users_suffice_behind_sentinel(tmp_path):
    with SentinelGroup(tmp_path) as group:
        servers = [group.start(replica=True).master, group.replica]
        for server in servers:
            server.client.execute_command(*FOR_REDIS)
        group.sentinels[0].client.execute_command(*FOR_SENTINEL)
        url = as_documented_user(group.url).partition("?")[0]
        url += "/2?sentinel_username=foldin&sentinel_password=PASSWORD"
        with open_store(Settings(store=url)) as store:
            use_every_command(store)
        assert refusals([*servers, *group.sentinels]) == []
        assert "cmdstat_wait" in group.master.client.info("commandstats")


def test_the_documented_user_suffices_on_a_cluster_that_moves_a_slot(tmp_path):
    with ClusterGroup(tmp_path) as group:
        servers = [*group.start(replica=True).masters, group.replica]
        for server in servers:
            server.client.execute_command(*FOR_REDIS)
        target = next(each for each in group.masters if each is not group.master)
        with open_store(Settings(store=as_documented_user(group.url))) as store:
            use_every_command(store)
            with group.moving_slot(CATALOGUE, group.master, target) as move:
                move(100)
                assert store.read_items(0).documents == [(0, b"new")]
        assert refusals(servers) == []
        assert "cmdstat_asking" in target.client.info("commandstats")
