"""Ratings and events, and the promise that the next request to any worker reflects them."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from foldin.sample import films_of
from tests.calls import (
    count_of_genre,
    history_of,
    ids,
    list_for,
    list_of,
    new_fan,
    new_id,
    ok,
    rate,
    refusal,
    send_event,
)
from tests.service_process import eventually


def test_a_new_user_gets_a_personal_list_from_another_worker_in_the_next_request(workers):
    one, other = workers
    user = new_id()
    assert list_of(other, user)["strategy"] == "popular"
    rate(one, user, films_of("Animation", 5))
    items = list_of(other, user, k=5, fields="genres")
    assert items["strategy"] == "personalized"
    assert count_of_genre(items, "Animation") >= 3


def test_a_hot_user_is_never_served_stale(workers):
    user = new_fan(workers[0], "Crime")
    for turn in range(10):
        writer, reader = workers[turn % 2], workers[1 - turn % 2]
        (best,) = ids(list_of(reader, user, k=1))
        rate(writer, user, [best])
        assert best not in ids(list_of(reader, user, k=1000))


def test_concurrent_writes_to_one_user_through_both_workers_all_count(workers):
    user = new_id()

    def click(http):
        for _ in range(25):
            send_event(http, user, "film-1")

    with ThreadPoolExecutor() as pool:
        list(pool.map(click, workers))
    assert len(history_of(workers[0], user)["events"]) == 50


def test_the_newest_rating_wins_whatever_the_order_of_arrival(http):
    user = new_id()
    rate(http, user, ["film-1"], 2, timestamp="2024-05-02T00:00:00Z")
    rate(http, user, ["film-1"], 5, timestamp=1_700_000_000)
    assert history_of(http, user)["ratings"] == [
        {"item_id": "film-1", "rating": 2, "timestamp": "2024-05-02T00:00:00Z"}
    ]


@pytest.mark.parametrize("identity", [{"event_id": "order-1"}, {"timestamp": 1_700_000_000_000}])
def test_a_retried_event_counts_once(workers, identity):
    user = new_id()
    for http in workers:
        assert send_event(http, user, "film-1", type="purchase", **identity) == {"accepted": 1}
    assert len(history_of(workers[0], user)["events"]) == 1


def test_one_event_id_on_two_items_is_refused_and_not_dropped_as_a_retry(http):
    user = new_id()
    lines = [{"user_id": user, "item_id": f"film-{n}", "event_id": "order-1"} for n in (1, 2)]
    assert "event_id 'order-1'" in refusal(http.post("/v1/events", json=lines))
    assert history_of(http, user)["events"] == []
    ok(http.post("/v1/events", json=lines[0]))
    assert "event_id 'order-1'" in refusal(http.post("/v1/events", json=lines[1]))
    assert [event["item_id"] for event in history_of(http, user)["events"]] == ["film-1"]


def test_a_number_and_its_text_are_one_id_and_leading_zeros_make_another(http):
    rate(http, 196, ["film-1"])
    rate(http, "196", ["film-2"])
    assert len(history_of(http, "196")["ratings"]) == 2
    assert history_of(http, "0196")["ratings"] == []


@pytest.mark.parametrize("odd", ["/history", " a b", "%2F", "?k=1#", "日本語", "'; --", "{1}"])
def test_any_text_is_an_id(site, odd):
    plain = new_fan(site.http, "Drama")
    user = plain + odd
    rate(site.http, user, ["film-1"])
    assert len(history_of(site.http, quote(user, safe=""))["ratings"]) == 1
    ok(site.http.delete(f"/v1/users/{quote(user, safe='')}"))
    assert history_of(site.http, quote(user, safe=""))["ratings"] == []
    assert len(history_of(site.http, plain)["ratings"]) == 5


def test_stars_weights_and_dislikes_each_change_the_list(http):
    def horror_films(**opinion):
        history = [{"item_id": film, "type": "click"} for film in films_of("Comedy", 3)]
        history += [{"item_id": film, **opinion} for film in films_of("Horror", 3)]
        items = list_for(http, history=history, k=1000, fields=["genres"])["items"]
        return sum(i["score"] for i in items if "Horror" in i["attributes"].get("genres", ()))

    assert horror_films(rating=5) > horror_films(rating=0.5)
    assert horror_films(type="purchase") > horror_films(type="view") > horror_films(type="dislike")


@pytest.mark.parametrize(
    ("kind", "is_seen"),
    [("click", True), ("dislike", True), ("view", False), ("impression", False)],
)
def test_an_event_type_says_whether_its_item_is_seen(http, kind, is_seen):
    user = new_id()
    send_event(http, user, "film-1", type=kind)
    assert ("film-1" not in ids(list_of(http, user, k=1000))) == is_seen


def test_a_rating_that_is_taken_back_leaves_no_trace_in_the_list(workers):
    one, other = workers
    user = new_fan(one, "Drama")
    rate(one, user, ["film-6"])
    assert "film-6" not in ids(list_of(other, user, k=1000))
    ok(one.delete(f"/v1/users/{user}/history", params={"item_id": "film-6"}))
    assert "film-6" in ids(list_of(other, user, k=1000))
    assert len(history_of(other, user)["ratings"]) == 5
    ok(one.delete(f"/v1/users/{user}/history"))
    assert list_of(other, user)["strategy"] == "popular"


def test_one_invalid_record_stores_none(http):
    user, item = new_id(), new_id()
    ratings = [{"user_id": user, "item_id": item, "rating": rating} for rating in (5, "five")]
    assert refusal(http.post("/v1/ratings", json=ratings)).startswith("[1].rating: ")
    assert history_of(http, user)["ratings"] == []
    refusal(http.get(f"/v1/items/{item}"), 404)


def test_popularity_and_trending_follow_the_writes_in_every_worker(workers, shelf):
    one, other = workers
    with shelf(one, 3) as (items, _):
        clicks = [{"user_id": new_id(), "item_id": items[1]} for _ in range(400)]
        ok(one.post("/v1/events", json=clicks))
        for path in ("/v1/popular?k=1", "/v1/trending?k=1"):
            eventually(lambda path=path: ids(ok(other.get(path))) == [items[1]])


def test_predictions_come_in_order_and_unknown_ids_get_the_baseline(http):
    fan, hater = new_fan(http, "Sci-Fi"), new_id()
    rate(http, hater, films_of("Sci-Fi", 5), 0.5)
    film = films_of("Sci-Fi", 6)[-1]
    pairs = [(fan, film), (new_id(), film), (hater, film), (fan, "none"), (new_id(), "none")]
    body = [{"user_id": user, "item_id": item} for user, item in pairs]
    predictions = ok(http.post("/v1/predictions", json=body))["predictions"]
    assert [(each["user_id"], each["item_id"]) for each in predictions] == pairs
    ratings = [each["rating"] for each in predictions]
    assert ratings[0] > ratings[1] > ratings[2]
    assert all(0.5 <= rating <= 5 for rating in ratings)


@pytest.mark.parametrize("wild", [50, 999_999_999, -999_999_999])
def test_an_outlier_rating_keeps_scores_and_predictions_on_their_scales(http, wild):
    user = new_id()
    rate(http, user, ["film-1"], wild)
    for item in list_of(http, user, k=50)["items"]:
        assert 0 <= item["score"] <= 1
        assert 0.5 <= item["predicted_rating"] <= 5


def test_an_outlier_rating_does_no_more_for_a_new_item_than_the_top_one(http, shelf):
    with shelf(http, 2) as (items, _):

        def predicted():
            pairs = [{"user_id": "user-1", "item_id": item} for item in items]
            return [
                p["rating"] for p in ok(http.post("/v1/predictions", json=pairs))["predictions"]
            ]

        unrated, _ = predicted()
        for item, rating in zip(items, (5, 999_999_999), strict=True):
            rate(http, new_fan(http, "Drama"), [item], rating)
        eventually(lambda: min(predicted()) > unrated + 0.01, patience=15)
        top, wild = predicted()
    assert wild == pytest.approx(top, abs=0.05)
