"""The API key, users' tokens and CORS."""

import pytest

from foldin.app.serving.tokens import Tokens
from tests.calls import history_of, ids, list_of, new_id, ok, rate, refusal
from tests.service_process import eventually

OPEN_PATHS = {"/healthz", "/readyz"}


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


def token_for(http, user, **more):
    return ok(http.post("/v1/tokens", json={"user_id": user, **more}))["token"]


@pytest.fixture
def browser(sqlite_site):
    """A client with a token, and its user."""
    user = new_id()
    with sqlite_site.client(headers=bearer(token_for(sqlite_site.http, user))) as client:
        yield client, user


def operations(http):
    for path, methods in ok(http.get("/openapi.json"))["paths"].items():
        yield from ((method, path) for method in methods)


@pytest.mark.parametrize(
    "headers",
    [{}, bearer("wrong"), bearer("the-current-ke"), bearer("user.61.9999999999.00")],
)
def test_every_route_but_the_probes_needs_the_key(sqlite_site, headers):
    with sqlite_site.client(headers=headers) as stranger:
        for method, path in operations(stranger):
            url = path.format(user_id="user-1", item_id="film-1", version="v1")
            reply = stranger.request(method, url)
            if path in OPEN_PATHS:
                ok(reply)
            else:
                refusal(reply, 401)
                assert reply.headers["www-authenticate"] == "Bearer"


def test_the_previous_key_works_during_a_rotation(http):
    ok(http.get("/v1/popular", headers=bearer("the-previous-key")))


def test_a_token_from_one_worker_reads_and_writes_through_another(workers):
    one, other = workers
    user = new_id()
    other.headers.update(bearer(token_for(one, user)))
    rate(other, user, ["film-1"])
    assert "film-1" not in ids(list_of(other, user, k=1000))
    assert len(history_of(other, user)["ratings"]) == 1


def test_a_token_reaches_no_path_of_another_user(http, browser):
    client, _ = browser
    for method, path in operations(http):
        if "{user_id}" in path:
            refusal(client.request(method, path.format(user_id="user-1"), json={}), 403)


def test_a_token_cannot_name_another_user_in_a_query_or_a_body(http, browser):
    client, user = browser
    for path in ("/v1/popular", "/v1/trending", "/v1/newest", "/v1/items/film-1/similar"):
        refusal(client.get(path, params={"user_id": "user-1", "seen": "only"}), 403)
    for path, fields in {
        "/v1/ratings": {"item_id": "film-1", "rating": 1},
        "/v1/events": {"item_id": "film-1"},
        "/v1/predictions": {"item_id": "film-1"},
        "/v1/recommendations": {},
    }.items():
        body = [{"user_id": each, **fields} for each in (user, "user-1")]
        refusal(client.post(path, json=body), 403)
    refusal(client.patch(f"/v1/users/{user}", json={"user_id": "user-1", "age": 1}))
    assert history_of(http, user) == {"ratings": [], "events": []}


def test_a_token_has_none_of_the_operators_routes(browser):
    client, user = browser
    for call in [
        f"GET /v1/users/{user}/similar",
        f"POST /v1/users/{user}/merge",
        "GET /v1/items/film-1/audience",
        "POST /v1/tokens",
        "POST /v1/users",
        "POST /v1/items",
        *(f"{method} /v1/items/film-1" for method in ("PUT", "PATCH", "DELETE")),
        "GET /v1/models",
        "POST /v1/models/v1/activate",
        "GET /metrics",
    ]:
        assert "API key" in refusal(client.request(*call.split()), 403)


def test_a_token_cannot_add_an_item_to_everybodys_lists(http, browser):
    (client, user), item = browser, new_id()
    assert "item_id" in refusal(client.post("/v1/events", json={"user_id": user, "item_id": item}))
    refusal(http.get(f"/v1/items/{item}"), 404)


def test_a_token_whose_user_or_times_were_edited_is_refused(http):
    prefix, user, expiry, issued, signature = token_for(http, "ada").split(".")
    for parts in (
        [b"bob".hex(), expiry, issued],
        [user, expiry + "0", issued],
        [user, expiry, issued + "0"],
    ):
        edited = ".".join([prefix, *parts, signature])
        refusal(http.get("/v1/popular", headers=bearer(edited)), 401)


def test_a_token_outlives_a_rotation_but_not_its_key():
    token = Tokens(b"secret", [b"old"]).issue("ada", 900)["token"].encode()
    assert Tokens(b"secret", [b"new", b"old"]).verify(token).user_id == "ada"
    assert Tokens(b"secret", [b"new"]).verify(token) is None


def test_a_token_expires(http):
    headers = bearer(token_for(http, "ada", expires_in=1))
    eventually(lambda: http.get("/v1/popular", headers=headers).status_code == 401)


def test_a_users_tokens_are_limited_in_rate_and_nobody_else_suffers(http, browser):
    client, _ = browser
    replies = [client.get("/v1/items/film-1") for _ in range(201)]  # a minute may end meanwhile
    assert all(reply.is_success for reply in replies[:100])
    refused = next(reply for reply in replies if not reply.is_success)
    assert "100 requests a minute" in refusal(refused, 429)
    assert 1 <= int(refused.headers["retry-after"]) <= 60
    ok(client.get("/v1/popular", headers=bearer(token_for(http, new_id()))))


def test_a_token_cannot_ask_for_a_large_batch(browser):
    client, _ = browser
    assert len(ok(client.post("/v1/recommendations", json=[{}] * 20))) == 20
    assert "20 lists" in refusal(client.post("/v1/recommendations", json=[{}] * 21))
    refusal(client.post("/v1/events", content=b" " * (2**20 + 1)), 413)


@pytest.mark.parametrize(
    ("origin", "allowed"), [("https://films.example", True), ("https://other.example", False)]
)
def test_only_listed_origins_may_call_from_a_browser(sqlite_site, origin, allowed):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type",
    }
    with sqlite_site.client(headers={"Origin": origin}) as page:
        preflight, refused = page.options("/v1/ratings", headers=asking), page.get("/v1/popular")
    assert preflight.is_success == allowed
    assert refused.headers.get("access-control-allow-origin") == (origin if allowed else None)


def test_no_key_token_or_user_id_reaches_the_log_the_metrics_or_an_error(sqlite_site, browser):
    client, user = browser
    token = client.headers["authorization"].removeprefix("Bearer ")
    list_of(client, user)
    replies = [
        client.get("/v1/popular", headers=bearer(token + "0")),
        client.get(f"/v1/popular?token={token}"),
        client.get("/the-current-key"),
        sqlite_site.http.get("/metrics"),
    ]
    published = sqlite_site.log + "".join(reply.text for reply in replies)
    for secret in ("the-current-key", "the-previous-key", token, user):
        assert secret not in published
