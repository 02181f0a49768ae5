import signal
import time
import traceback
from contextlib import suppress

import numpy as np
import pytest

from foldin.core.data.history import RECORD, History
from foldin.core.data.user import User
from foldin.core.errors import StoreRefused, StoreUnavailable
from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, CHUNK_BYTES, UserWrite
from foldin.core.store.opening import open_store

STOCK = {"appendonly": "no", "appendfsync": "everysec"}
NO_CONFIG = {"rename_command": 'CONFIG ""'}


@pytest.fixture
def server(start_redis):
    return start_redis()


@pytest.fixture
def store_url(server):
    return server.url


def create(store, user_id, document=b"history"):
    return store.write_users([UserWrite(user_id, ABSENT, document, b"change")]) == [True]


def refusal(server):
    with pytest.raises(StoreRefused) as caught:
        open_store(Settings(store=server.url))
    return str(caught.value)


def advised_commands(server):
    return [line.strip() for line in refusal(server).splitlines() if line.startswith("  ")]


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"appendonly": "no"}, "appendonly yes"),
        ({"appendfsync": "everysec"}, "appendfsync always"),
        ({"no_appendfsync_on_rewrite": "yes"}, "no-appendfsync-on-rewrite no"),
        ({"maxmemory_policy": "allkeys-lru"}, "maxmemory-policy noeviction"),
        ({"appendonly": "no", **NO_CONFIG}, "appendonly yes"),
        ({"maxmemory_policy": "volatile-lru", **NO_CONFIG}, "maxmemory-policy noeviction"),
    ],
)
def test_a_redis_that_can_lose_writes_is_refused_untouched(start_redis, options, fix):
    server = start_redis(**options)
    assert advised_commands(server) == [f"CONFIG SET {fix}", "CONFIG REWRITE"]
    assert "FOLDIN_REDIS_ALLOW_DATA_LOSS=true" in refusal(server)
    assert server.client.dbsize() == 0


def test_the_advised_commands_make_redis_safe_and_keep_its_data(start_redis):
    server = start_redis(**STOCK, maxmemory_policy="allkeys-lru")
    with open_store(Settings(store=server.url, redis_allow_data_loss=True)) as store:
        assert create(store, "early")
    for command in advised_commands(server):
        server.client.execute_command(*command.split())
    busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
    while any(map(server.client.info("persistence").get, busy)):
        time.sleep(0.01)
    server.kill()
    server.start()
    with open_store(Settings(store=server.url)) as store:
        assert store.read_users(["early"])[0].document == b"history"


def test_a_safe_redis_that_hides_config_works(start_redis):
    with open_store(Settings(store=start_redis(**NO_CONFIG).url)) as store:
        assert create(store, "a")


def test_a_newer_format_is_refused_by_name(server, settings):
    server.client.set("foldin:value:format", 99)
    with pytest.raises(StoreRefused, match="format 99"):
        open_store(settings)


def test_a_password_works_and_never_shows_in_an_error(start_redis):
    def failure(url):
        with pytest.raises(StoreUnavailable) as caught:
            open_store(Settings(store=url))
        return "".join(traceback.format_exception(caught.value))

    server, without_auth = (
        start_redis(requirepass="right/pass"),
        start_redis(rename_command='AUTH ""'),
    )
    right, wrong = (server.url.replace("//", f"//:{each}%2Fpass@") for each in ("right", "wrong"))
    echoed = without_auth.url.replace("//", "//:wrong%2Fpass@")
    with open_store(Settings(store=right)) as store:
        assert create(store, "a")
    errors = failure(wrong) + failure(echoed)
    server.kill()
    errors += failure(right)
    assert not any(each in errors for each in ("right/", "right%", "wrong/", "wrong%"))


def test_writes_survive_a_kill_and_the_store_recovers_by_itself(server, store):
    assert create(store, "a")
    before = store.read_users(["a"])
    server.kill()
    with pytest.raises(StoreUnavailable):
        store.revisions(["a"])
    server.start()
    assert store.read_users(["a"]) == before
    assert create(store, "b")
    assert store.read_feed(()).changes == [b"change"] * 2


def test_a_hung_redis_times_out_and_the_write_is_not_sent_again(server):
    with open_store(Settings(store=f"{server.url}?socket_timeout=0.5")) as store:
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(StoreUnavailable, match="timed out"):
            store.add_counts({"served": 1})
        server.process.send_signal(signal.SIGCONT)
        assert store.read_counts() in ({}, {"served": 1})


def test_a_full_redis_refuses_writes_whole_but_reads_and_deletes(server, store, settings):
    assert create(store, "a")
    store.write_blob("model", b"old")
    feed = store.read_feed(())
    server.client.config_set("maxmemory", 1)
    for write in (
        lambda: create(store, "b"),
        lambda: store.write_items(0, {0: b"item"}),
        lambda: store.write_blob("model", b"new"),
    ):
        with pytest.raises(StoreUnavailable, match="full"):
            write()
    with open_store(settings) as reopened:
        assert (reopened.write_count(), reopened.read_feed(())) == (1, feed)
        assert reopened.read_blob("model") == b"old"
    assert store.write_users([UserWrite("a", store.revisions(["a"]).users[0], None, b"gone")])[0]
    store.delete_blob("model")
    assert (store.revisions(["a"]).users, store.read_blob("model")) == ([ABSENT], None)


def test_a_redis_that_fills_during_a_write_finishes_it(server, store):
    server.client.config_set("maxmemory", server.client.info("memory")["used_memory"] + 500_000)
    with pytest.raises(StoreUnavailable, match="full"):
        for batch in range(100):
            store.write_items(batch * 100, {batch * 100 + n: bytes(500) for n in range(100)})
    documents, version = [], 0
    while (page := store.read_items(version)).documents:
        documents, version = documents + page.documents, page.version
    assert len(documents) == store.revisions([]).catalogue == batch * 100 > 0


def test_blobs_leave_no_chunks_behind(server, store):
    def chunks():
        return server.client.keys("*{blob:model}:*")

    store.write_blob("model", bytes(3 * CHUNK_BYTES))
    store.write_blob("model", b"small")
    assert [server.client.ttl(key) for key in chunks()] == [-1]
    server.client.config_set("maxmemory", server.client.info("memory")["used_memory"] + 5_000_000)
    with pytest.raises(StoreUnavailable, match="full"):
        store.write_blob("model", bytes(20 * CHUNK_BYTES))
    assert len(chunks()) == 1
    store.delete_blob("model")
    assert chunks() == []


def test_the_chunks_of_an_interrupted_writer_expire(server, store, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("foldin.core.store.redis.blobs.RedisBlobs._replace", interrupt)
    with suppress(KeyboardInterrupt):
        store.write_blob("model", bytes(2 * CHUNK_BYTES))
    assert [server.client.ttl(key) > 0 for key in server.client.keys("*blob*")] == [True, True]


def test_every_key_has_the_prefix(server):
    ids = [f"{{{number}}}" for number in range(100)]
    with open_store(Settings(store=server.url, redis_prefix="shop")) as store:
        store.write_users([UserWrite(each, ABSENT, b"history", b"change") for each in ids])
        store.write_vectors([(user.user_id, user.revision, b"v") for user in store.read_users(ids)])
        store.write_items(0, dict.fromkeys(range(300), b"item"))
        store.write_blob("model", bytes(2 * CHUNK_BYTES))
        store.add_counts({"served": 1})
    assert sorted(server.client.keys("shop:*")) == sorted(server.client.keys("*"))


def test_a_connection_that_redis_closed_while_idle_fails_no_call(server, store):
    server.client.client_kill_filter(_type="normal")
    time.sleep(0.2)
    assert create(store, "a")


def test_a_requests_commands_do_not_depend_on_the_number_of_users(server, store):
    def work_of_requests(user_id):
        server.client.config_resetstat()
        create(store, user_id)
        store.revisions([user_id])
        store.read_users([user_id])
        sent = server.client.info("stats")["total_net_output_bytes"]
        return sent, {name: n["calls"] for name, n in server.client.info("commandstats").items()}

    among_few = work_of_requests("a")
    store.write_users([UserWrite(str(n), ABSENT, b"history", b"change") for n in range(5_000)])
    assert work_of_requests("b") == among_few


def test_a_rating_takes_under_50_bytes(server, settings):
    def used():
        server.client.client_kill_filter(_type="normal")  # their buffers are not data
        return server.client.info("memory")["used_memory"]

    users, ratings, before = 5_000, 20, used()
    document = User(History(np.zeros(ratings, RECORD))).pack()
    with open_store(settings) as store:
        store.write_users([UserWrite(str(n), ABSENT, document, None) for n in range(users)])
    assert RECORD.itemsize < (used() - before) / (users * ratings) < 50
