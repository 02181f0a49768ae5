import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

from foldin import AsyncClient, Client, InvalidRequest, NotAllowed, NotFound
from foldin.sample import films_of

CARTOONS = films_of("Animation", 3)
FILMS = {"synthetic": True}
"""A filter that leaves out the items that these tests add."""


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


def test_a_rating_shapes_the_next_list_and_can_be_taken_back(client, user):
    assert client.recommend(user)["strategy"] == "popular"
    client.add_ratings({"user_id": user, "item_id": film, "rating": 5} for film in CARTOONS)
    personal = client.recommend(user, k=1000)
    assert personal["strategy"] == "personalized"
    assert not set(ids(personal)) & set(CARTOONS)

    client.take_back(user, CARTOONS[0])
    assert [each["item_id"] for each in client.history(user)["ratings"]] == CARTOONS[1:]
    client.delete_history(user)
    assert client.history(user) == {"ratings": [], "events": []}


@pytest.mark.parametrize("name", ["recommend", "popular", "trending", "newest"])
def test_options_reach_every_list(client, name):
    fetch, where = getattr(client, name), {"genres": "Comedy", "year": {"$gte": 1980}}
    first, second, *_ = ids(fetch(where=where))
    boost = [{"where": {"genres": "Drama"}, "by": 2}]
    reply = fetch(k=3, where=where, exclude={first, second}, fields=("genres", "year"), boost=boost)
    assert len(reply["items"]) == 3
    for item in reply["items"]:
        assert item["item_id"] not in (first, second)
        assert "Comedy" in item["attributes"]["genres"]
        assert item["attributes"]["year"] >= 1980


def test_pages_run_to_the_end_of_a_list_with_no_repeat(client):
    pages = client.pages(client.similar_items, "film-1", k=50, where=FILMS)
    found = [item for page in pages for item in ids(page)]
    assert sorted(found) == sorted(f"film-{n}" for n in range(2, 161))


def test_batches_answer_in_order(client):
    replies = client.recommend_many([{"user_id": "user-1", "k": 2}, {"user_id": None, "k": 3}])
    assert [len(reply["items"]) for reply in replies] == [2, 3]
    predicted = client.predict({"user_id": "user-1", "item_id": film} for film in CARTOONS)
    assert [each["item_id"] for each in predicted["predictions"]] == CARTOONS


def test_an_item_is_merged_replaced_found_and_deleted(client):
    client.update_items([{"item_id": "kettle", "title": "Copper kettle", "price": 30}])
    assert client.update_item("kettle", {"price": None, "stock": 2}) == {
        "item_id": "kettle",
        "title": "Copper kettle",
        "stock": 2,
    }
    assert ids(client.search_items("copper ket")) == ["kettle"]
    assert client.replace_item("kettle", {}) == {"item_id": "kettle"}
    assert client.delete_item("kettle") is None
    with pytest.raises(NotFound, match="deleted"):
        client.get_item("kettle")


def test_a_visitor_is_merged_into_a_user_who_is_then_deleted(client, user):
    client.update_users([{"user_id": "visitor", "region": "north"}])
    client.track("visitor", "film-1")
    client.replace_user(user, {"age": 36})
    client.merge_users(user, from_user_id="visitor")
    assert client.update_user(user, {"age": 37}) == {"user_id": user, "age": 37, "region": "north"}
    assert len(client.history(user, "film-1")["events"]) == 1
    client.delete_user(user)
    with pytest.raises(NotFound):
        client.get_user(user)


def test_neighbours_and_audiences_are_users(client):
    for number in range(1, 30):
        client.recommend(f"user-{number}")
    assert len(client.similar_users("user-1", k=3)["users"]) == 3
    assert len(client.audience("film-1", k=4, seen="include")["users"]) == 4


def test_the_active_model_is_the_one_that_is_ready(client):
    assert client.health() == {"status": "alive"}
    assert client.models()["active"] == client.readiness()["model"]
    assert client.activate_model(client.models()["active"])["pinned"]
    assert not client.activate_model("latest")["pinned"]


@pytest.mark.parametrize("odd", ["bob/history", "a b?c=d#e", "50%2F", "Žofie 寿司", "../x", "007"])
def test_any_id_stays_one_id(client, odd):
    client.replace_item(odd, {"available": False})
    client.rate(odd, odd, 4)
    assert client.get_item(odd)["item_id"] == client.get_user(odd)["user_id"] == odd
    assert [each["item_id"] for each in client.history(odd, odd)["ratings"]] == [odd]


@pytest.mark.parametrize("missing", [None, "", ".", ".."])
def test_a_missing_id_never_becomes_another_call(client, user, missing):
    client.rate(user, "film-1", 4)
    with pytest.raises(InvalidRequest):
        client.take_back(user, missing)
    with pytest.raises(InvalidRequest):
        client.delete_user(missing)
    assert client.history(user)["ratings"]


def test_values_from_databases_and_data_frames_are_sent_as_they_are_meant(client):
    person, moment = UUID(int=7), datetime(2024, 5, 31, 12, tzinfo=UTC)
    attributes = {"price": Decimal("9.5"), "since": date(2024, 5, 31), "sizes": {"M"}}
    assert client.replace_item(np.int64(12), attributes | {"available": False}) == {
        "item_id": "12",
        "price": 9.5,
        "since": "2024-05-31",
        "sizes": ["M"],
        "available": False,
    }
    local_time = moment.astimezone().replace(tzinfo=None)
    client.rate(person, np.int64(12), np.float32(4.5), timestamp=local_time)
    assert client.history(str(person))["ratings"] == [
        {"item_id": "12", "rating": 4.5, "timestamp": "2024-05-31T12:00:00Z"}
    ]


def test_a_refused_batch_names_the_field_and_stores_nothing(client, user):
    ratings = [{"user_id": user, "item_id": "film-1", "rating": n} for n in (4, float("nan"))]
    with pytest.raises(InvalidRequest) as refusal:
        client.add_ratings(ratings)
    from_a_task_queue = pickle.loads(pickle.dumps(refusal.value))
    assert (from_a_task_queue.status, list(from_a_task_queue.fields)) == (422, ["[1].rating"])
    assert not client.history(user)["ratings"]


def test_a_token_acts_for_its_own_user_only(service, client, user):
    with Client(service.url, client.create_token(user, expires_in=600)["token"]) as browser:
        assert browser.track(user, "film-1") == {"accepted": 1}
        with pytest.raises(NotAllowed):
            browser.history("user-1")


def test_a_wrong_key_or_url_is_named_and_the_key_is_not_shown(service):
    with Client(service.url, "wrong") as stranger, pytest.raises(NotAllowed):
        stranger.popular()
    with pytest.raises(ValueError, match="api_key") as refusal:
        Client(service.url, "secret\n")
    assert "secret" not in str(refusal.value)
    with pytest.raises(ValueError, match="http://"):
        Client("localhost:8000")


def test_threads_share_a_client_and_equal_events_all_count(client, user):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: client.track(user, "film-1"), range(40)))
    assert len(client.history(user)["events"]) == 40


def test_the_async_client_gives_the_same_replies(service, key, client, user):
    async def visit():
        async with AsyncClient(service.url, key, timeout=60) as waiting:
            await asyncio.gather(*(waiting.rate(user, film, 5) for film in CARTOONS))
            with pytest.raises(NotFound):
                await waiting.get_item("nothing")
            pages = waiting.pages(waiting.recommend, user, k=100, where=FILMS)
            return await waiting.history(user), [len(page["items"]) async for page in pages]

    assert asyncio.run(visit()) == (client.history(user), [100, 57])
