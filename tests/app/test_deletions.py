"""A deleted user stays deleted."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from foldin.core.store.tombstones import Tombstones
from tests.calls import history_of, new_fan, new_id, ok, refusal
from tests.service_process import eventually


def token_of(http, user):
    token = ok(http.post("/v1/tokens", json={"user_id": user}))["token"]
    return {"Authorization": f"Bearer {token}"}


def click(http, user, headers):
    return http.post("/v1/events", json={"user_id": user, "item_id": "film-1"}, headers=headers)


def tombstone_of(url, user):
    with open_store(Settings(store=url)) as store:
        tombstones = Tombstones(store)
        tombstones.sync()
        return tombstones.get(user)


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH"])
def test_an_old_token_cannot_bring_its_user_back_through_any_worker(workers, method):
    one, other = workers
    user = new_fan(one, "Drama")
    old = token_of(one, user)
    ok(one.delete(f"/v1/users/{user}"))
    for http in (other, one):
        if method == "POST":
            refusal(click(http, user, old), 401)
        else:
            refusal(http.request(method, f"/v1/users/{user}", json={"age": 3}, headers=old), 401)
    refusal(one.get(f"/v1/users/{user}"), 404)


def test_a_token_that_writes_during_the_deletion_leaves_nothing(workers):
    one, other = workers
    user = new_fan(one, "Drama")
    old = token_of(one, user)
    with ThreadPoolExecutor(1) as pool:
        clicks = [pool.submit(click, other, user, old) for _ in range(30)]
        ok(clicks[0].result())
        ok(one.delete(f"/v1/users/{user}"))
    assert {each.result().status_code for each in clicks} <= {200, 401}
    refusal(one.get(f"/v1/users/{user}"), 404)


def test_a_new_token_starts_afresh_and_the_old_one_reads_nothing_of_it(workers):
    one, other = workers
    user = new_fan(one, "Drama")
    old = token_of(one, user)
    ok(one.delete(f"/v1/users/{user}", headers=old))
    ok(click(other, user, token_of(other, user)))
    history = history_of(one, user)
    assert (len(history["ratings"]), len(history["events"])) == (0, 1)
    for http in workers:
        refusal(http.get(f"/v1/users/{user}/history", headers=old), 401)


def test_a_worker_that_takes_no_write_learns_of_the_revocation(workers):
    one, other = workers
    user = new_fan(one, "Drama")
    old = token_of(one, user)
    ok(one.delete(f"/v1/users/{user}"))

    def is_refused():
        return other.get("/v1/popular", headers=old).status_code == 401

    eventually(is_refused)


def test_deleting_an_unknown_user_leaves_no_trace(site):
    user = new_id()
    token = token_of(site.http, user)
    ok(site.http.delete(f"/v1/users/{user}"))
    ok(site.http.delete(f"/v1/users/{user}/history"))
    assert tombstone_of(site.settings["store"], user) is None
    ok(click(site.http, user, token))


def test_a_full_redis_deletes_a_user_and_gets_the_tombstone_later(start_redis, copy_trained, serve):
    redis = start_redis()
    http = serve(copy_trained(redis.url), api_key="the-key").http
    old = token_of(http, "user-5")
    redis.client.config_set("maxmemory", 1)
    ok(http.delete("/v1/users/user-5"))
    refusal(http.get("/v1/users/user-5"), 404)
    refusal(http.get("/v1/popular", headers=old), 401)
    redis.client.config_set("maxmemory", 0)
    eventually(lambda: tombstone_of(redis.url, "user-5"))
