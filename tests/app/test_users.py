"""Users' attributes, merging, deletion, neighbours and audiences."""

from foldin.sample import films_of
from tests.calls import history_of, ids, list_of, new_fan, new_id, ok, rate, refusal, send_event
from tests.service_process import eventually


def users_in(reply):
    return [user["user_id"] for user in ok(reply)["users"]]


def test_patch_and_bulk_writes_merge_and_put_replaces_all_but_the_history(workers):
    one, other = workers
    user = new_fan(one, "Drama")
    url = f"/v1/users/{user}"
    ok(one.post("/v1/users", json=[{"user_id": user, "age": 36, "region": "north"}]))
    ok(other.patch(url, json={"age": None, "plan": "free"}))
    assert ok(one.get(url)) == {"user_id": user, "region": "north", "plan": "free"}
    assert ok(one.put(url, json={"age": 37})) == {"user_id": user, "age": 37}
    assert len(history_of(other, user)["ratings"]) == 5


def test_a_merge_moves_the_visitor_to_the_account_and_is_safe_to_repeat(workers):
    one, other = workers
    account, visitor = new_fan(one, "Drama"), new_id()
    send_event(one, visitor, "film-1", type="cart")
    ok(one.patch(f"/v1/users/{account}", json={"region": "north"}))
    ok(one.patch(f"/v1/users/{visitor}", json={"region": "south", "device": "phone"}))
    assert "film-1" in ids(list_of(other, account, k=1000))
    for _ in range(2):
        ok(one.post(f"/v1/users/{account}/merge", json={"from_user_id": visitor}))

    history = history_of(other, account)
    assert (len(history["ratings"]), len(history["events"])) == (5, 1)
    assert "film-1" not in ids(list_of(other, account, k=1000))
    merged = {"user_id": account, "region": "north", "device": "phone"}
    assert ok(other.get(f"/v1/users/{account}")) == merged
    refusal(other.get(f"/v1/users/{visitor}"), 404)


def test_a_user_cannot_be_merged_into_themself(http):
    user = new_fan(http, "Drama")
    reply = http.post(f"/v1/users/{user}/merge", json={"from_user_id": user})
    assert refusal(reply).startswith("from_user_id")
    assert len(history_of(http, user)["ratings"]) == 5


def test_a_deleted_user_is_gone_from_every_worker_at_once(workers):
    films = ["film-150", "film-151", "film-152", "film-153"]
    user, twin = new_id(), new_id()
    for each in (user, twin):
        rate(workers[0], each, films)
    for http in workers:
        list_of(http, user)
        assert user in users_in(http.get(f"/v1/users/{twin}/similar"))

    ok(workers[0].delete(f"/v1/users/{user}"))

    for http in workers:
        assert user not in users_in(http.get(f"/v1/users/{twin}/similar?k=1000"))
        assert user not in users_in(http.get("/v1/items/film-150/audience?k=1000&seen=include"))
        assert list_of(http, user)["strategy"] == "popular"
        assert history_of(http, user) == {"ratings": [], "events": []}
        refusal(http.get(f"/v1/users/{user}"), 404)


def test_a_user_from_before_the_training_loses_their_vector_too(site):
    ok(site.http.delete("/v1/users/user-300"))
    assert list_of(site.http, "user-300")["strategy"] == "popular"
    assert users_in(site.http.get("/v1/users/user-300/similar")) == []


def test_similar_users_come_closest_first_from_any_worker(workers):
    one, other = workers
    user, twin = new_id(), new_id()
    for each in (user, twin):
        rate(one, each, ["film-140", "film-141", "film-142"])
    eventually(lambda: users_in(other.get(f"/v1/users/{user}/similar?k=1")) == [twin])
    scores = [each["score"] for each in ok(other.get(f"/v1/users/{user}/similar"))["users"]]
    assert len(scores) == 10
    assert scores == sorted(scores, reverse=True)


def test_an_audience_likes_the_kind_and_has_not_seen_the_item(http):
    horror = films_of("Horror", 20)
    audience = users_in(http.get(f"/v1/items/{horror[7]}/audience"))
    assert len(audience) == 10
    rated = [each["item_id"] for user in audience for each in history_of(http, user)["ratings"]]
    assert horror[7] not in rated
    assert sum(film in horror for film in rated) > len(rated) / 5  # an eighth of films are horror
    for user in users_in(http.get(f"/v1/items/{horror[7]}/audience?seen=only")):
        assert horror[7] in ids(list_of(http, user, seen="only", k=1000))
