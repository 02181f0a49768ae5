"""Bad input gets a 4xx that names the cause."""

import socket

import pytest

from tests.calls import new_id, ok, refusal

RATING = '{"user_id": %s, "item_id": "film-1", "rating": %s}'


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        *[(RATING % (1, rating), "rating") for rating in ("NaN", "Infinity", "1e999", "1e9")],
        *[(RATING % (1, rating), "rating") for rating in ('"5"', "true", "null", "9" * 400)],
        *[(RATING % (user, 5), "user_id") for user in ('""', '".."', "1.5", "true", "null", "[]")],
        (RATING % ('"a\\u0000"', 5), "user_id"),
        (RATING % (f'"{"é" * 129}"', 5), "user_id"),
        (RATING % ("9" * 5000, 5), "body"),
        (RATING % ('"\\ud800"', 5), "body"),
        (RATING % (1, '5, "timestamp": "2099-01-01"'), "timestamp"),
        (RATING % (1, '5, "timestamp": NaN'), "timestamp"),
        (RATING % (1, '5, "stars": 5'), "stars"),
        ('{"user_id": 1, "rating": 5}', "item_id"),
        (b'{"user_id": "\xff"}', "body"),
        ("[" * 100_000, "body"),
        ("", "body"),
        ("user_id=1", "body"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_bad_rating_is_refused_by_the_name_of_its_field(http, body, cause):
    reply = http.post("/v1/ratings", content=body)
    assert refusal(reply).startswith(f"{cause}: ")
    assert reply.json()["errors"][0]["field"] == cause


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        *[(f"k={k}", "k") for k in ("0", "1001", "ten", "", "1&k=2")],
        *[(f"cursor={cursor}", "cursor") for cursor in ("", "x", "kf8", "é", "kc___________w")],
        *[(f"where={where}", "where") for where in ("", "[]", "{", '{"year":NaN}')],
        ("where=" + '{"$and":[' * 9 + '{"year":1}' + "]}" * 9, "where"),
        ('boost=[{"where":{},"by":0}]', "boost[0].by"),
        ("diversity=nan", "diversity"),
        ("explore=2", "explore"),
        ("seen=never", "seen"),
        ("exclude=", "exclude[0]"),
        ("exclude=%ff", "query"),
        ("limit=5", "limit"),
    ],
)
def test_a_bad_option_is_refused_by_its_name(http, query, cause):
    assert refusal(http.get(f"/v1/users/user-1/recommendations?{query}")).startswith(f"{cause}: ")


@pytest.mark.parametrize("user", ["%00", "%ff", "%2E%2E", "x" * 257])
def test_a_bad_id_in_a_path_is_refused(http, user):
    assert refusal(http.get(f"/v1/users/{user}/history")).startswith("user_id: ")


def test_an_unknown_event_type_is_refused_with_the_known_ones(http):
    event = {"user_id": 1, "item_id": "film-1", "type": "share"}
    assert "purchase" in refusal(http.post("/v1/events", json=event))


def test_an_unknown_path_or_method_gets_a_problem_document(http):
    refusal(http.get("/v1/nothing"), 404)
    reply = http.post("/v1/items/film-1")
    refusal(reply, 405)
    assert reply.headers["allow"] == "DELETE, GET, HEAD, PATCH, PUT"


def test_a_batch_holds_a_thousand_records_and_no_more(http):
    event = {"user_id": new_id(), "item_id": "film-1", "type": "impression"}
    assert ok(http.post("/v1/events", json=[event] * 1000)) == {"accepted": 1000}
    assert "1000" in refusal(http.post("/v1/events", json=[event] * 1001))


@pytest.mark.parametrize(
    "body",
    [
        [{"exclude": [None] * 100}] * 100,
        {"history": [0] * 100},
        dict.fromkeys(map(str, range(100))),
    ],
)
def test_a_body_full_of_errors_is_refused_at_the_first(http, body):
    assert len(http.post("/v1/recommendations", json=body).json()["errors"]) == 1


def test_a_batch_of_lists_is_limited_in_its_items(http):
    assert "100,000" in refusal(http.post("/v1/recommendations", json=[{"k": 1000}] * 101))


def test_a_body_of_no_stated_length_is_refused_once_it_is_too_large(http):
    chunks = (b" " * 2**20 for _ in range(9))
    assert "8 MiB" in refusal(http.post("/v1/ratings", content=chunks), 413)


def test_a_head_that_is_too_large_is_refused_before_its_end(sqlite_site):
    with socket.create_connection(("127.0.0.1", sqlite_site.settings["port"]), 60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(2**16 + 1, b"x"))
        reply = connection.recv(1000)
    assert reply.startswith(b"HTTP/1.1 400")
    assert b"64 KiB" in reply


def test_an_offer_to_upgrade_to_http2_loses_no_body(sqlite_site):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "",
    }
    reply = sqlite_site.http.post("/v1/recommendations", json={"k": 3}, headers=offer)
    assert len(reply.json()["items"]) == 3
