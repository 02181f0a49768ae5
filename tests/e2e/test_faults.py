"""A store that is down, hung or full."""

import resource
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from foldin.core.data.history import MAX_RECORDS, History, Record
from foldin.core.settings import Settings
from foldin.core.store.replica import Replica
from foldin.core.store.sqlite import SqliteStore
from foldin.core.store.writer import StoreWriter, adding
from foldin.sample import films_of
from tests.calls import history_of, ids, list_of, new_fan, new_id, ok, rate, refusal
from tests.redis_server import RedisServer
from tests.service_process import eventually, frozen

PASSWORD = "the-redis-password"


@pytest.fixture(scope="module")
def redis(tmp_path_factory, copy_trained):
    with RedisServer(tmp_path_factory.mktemp("redis"), {}) as server:
        copy_trained(server.url)
        server.client.config_set("requirepass", PASSWORD)
        server.client.config_rewrite()
        yield server


@pytest.fixture(scope="module")
def on_redis(serve_for_module, redis):
    return serve_for_module(redis.url.replace("//", f"//:{PASSWORD}@"))


@pytest.fixture(scope="module")
def on_sqlite(serve_for_module, copy_trained, tmp_path_factory):
    return serve_for_module(copy_trained(tmp_path_factory.mktemp("faults") / "store"))


def click(http, user):
    return http.post("/v1/events", json={"user_id": user, "item_id": "film-1", "event_id": "1"})


def assert_unavailable(reply):
    assert PASSWORD not in refusal(reply, 503)
    assert reply.headers["retry-after"] == "1"


def assert_degraded(http, crime_fan):
    items = list_of(http, crime_fan, k=100)
    assert (items["degraded"], items["strategy"]) == (True, "personalized")
    assert not set(films_of("Crime", 5)) & set(ids(items))
    assert len(ids(list_of(http, new_id()))) == 10
    ok(http.get("/readyz"))


def assert_recovers(http, user):
    eventually(lambda: click(http, user).is_success)
    assert len(history_of(http, user)["events"]) == 1
    eventually(lambda: "degraded" not in list_of(http, user))
    assert "film-1" not in ids(list_of(http, user, k=1000))


def test_while_redis_is_down_lists_are_degraded_and_the_rest_is_503(on_redis, redis):
    http = on_redis.http
    fan = new_fan(http, "Crime")
    list_of(http, fan)
    redis.kill()
    try:
        assert_degraded(http, fan)
        assert ok(http.post("/v1/predictions", json=[{"user_id": fan, "item_id": 1}]))["degraded"]
        assert_unavailable(click(http, fan))
        for path in ("", "/history", "/similar"):
            assert_unavailable(http.get(f"/v1/users/{fan}{path}"))
        assert_unavailable(http.delete(f"/v1/users/{fan}"))
        assert_unavailable(http.patch("/v1/items/film-1", json={"available": False}))
        for during in ("list", "request", "background"):
            eventually(lambda at=during: on_redis.metric("foldin_store_errors_total", during=at))
    finally:
        redis.start()
    assert_recovers(http, fan)
    assert any(line.get("status") == 503 and line["request_id"] for line in on_redis.log_lines())
    assert PASSWORD not in on_redis.log + http.get("/metrics").text


def test_while_redis_hangs_lists_still_come(on_redis, redis):
    fan = new_fan(on_redis.http, "Crime")
    list_of(on_redis.http, fan)
    with frozen(redis.process.pid):
        assert_degraded(on_redis.http, fan)
        with ExitStack() as waiting:
            for _ in range(40):  # more than there are threads to wait for the store
                reader = socket.create_connection(("127.0.0.1", on_redis.settings["port"]))
                waiting.enter_context(reader).sendall(b"GET /v1/items/film-1 HTTP/1.1\r\n\r\n")
            long_body = {"user_id": fan, "candidates": [f"film-{n}" for n in range(2000)]}
            assert ok(on_redis.http.post("/v1/recommendations", json=long_body))["degraded"]
        assert_unavailable(click(on_redis.http, fan))
    assert_recovers(on_redis.http, fan)


def test_a_full_redis_refuses_writes_and_still_serves(on_redis, redis):
    http = on_redis.http
    fan = new_fan(http, "Crime")
    with redis.client.from_url(redis.url, password=PASSWORD) as operator:
        operator.config_set("maxmemory", 1)
        try:
            assert "full" in refusal(click(http, fan), 503)
            assert "degraded" not in list_of(http, fan)
            assert history_of(http, fan)["events"] == []
        finally:
            operator.config_set("maxmemory", 0)
    assert_recovers(http, fan)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the file size of another process")
def test_a_disk_that_takes_no_more_refuses_writes_and_still_serves(on_sqlite):
    http, pid = on_sqlite.http, on_sqlite.process.pid
    fan = new_fan(http, "Crime")
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        assert_unavailable(click(http, fan))
        assert "degraded" not in list_of(http, fan)
        assert history_of(http, fan)["events"] == []
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
    assert_recovers(http, fan)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the file size of another process")
def test_redis_exits_on_a_full_disk_and_has_lost_nothing_once_restarted(on_redis, redis):
    http = on_redis.http
    fan = new_fan(http, "Crime")
    list_of(http, fan)
    before = history_of(http, fan)
    resource.prlimit(redis.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    try:
        assert_unavailable(click(http, fan))
        assert redis.process.wait() == 1
        assert_degraded(http, fan)
    finally:
        redis.kill()
        redis.start()
    eventually(lambda: "degraded" not in list_of(http, fan))
    assert history_of(http, fan) == before
    assert_recovers(http, fan)


def test_a_worker_that_fell_behind_the_feed_catches_up_exactly(serve, tmp_path):
    service = serve(tmp_path)
    rate(service.http, "ada", ["film-1"])
    clicking = adding(History.of([Record(0, "click", None, 0)]))
    with frozen(service.process.pid), SqliteStore(tmp_path, feed_length=600) as store:
        replica = Replica(store)  # another worker, with a feed so short that it soon moves on
        for _ in range(9):
            StoreWriter(replica, Settings().types).edit_users(
                {new_id(): clicking for _ in range(500)}
            )
            replica.sync()
            replica.checkpoint()
    eventually(lambda: ok(service.http.get("/v1/popular"))["items"][0]["score"] == 4501)


def test_a_user_with_too_many_events_is_refused_and_counts_as_one(on_sqlite):
    http, user = on_sqlite.http, new_id()

    def popularity():
        return ok(http.get('/v1/popular?where={"item_id":"film-1"}'))["items"][0]["score"]

    before = popularity()
    with SqliteStore(Path(on_sqlite.settings["store"])) as store:
        replica = Replica(store)
        replica.sync()
        writer = StoreWriter(replica, Settings().types)
        (film,) = writer.item_codes(["film-1"])
        clicks = History.of(Record(film, "click", None, time) for time in range(MAX_RECORDS))
        writer.edit_users({user: adding(clicks)})
    assert "100,000 records" in refusal(click(http, user))
    assert eventually(lambda: popularity() - before) == 1
