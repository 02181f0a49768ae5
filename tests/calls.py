"""The HTTP calls that most tests make. Each fails the test unless it succeeds."""

import uuid

from foldin.sample import films_of


def new_id():
    return uuid.uuid4().hex


def ok(reply):
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def refusal(reply, status=422):
    """The `detail` of a problem document with this status."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def ids(items):
    return [item["item_id"] for item in items["items"]]


def rate(http, user, items, rating=5, **more):
    ratings = [{"user_id": user, "item_id": item, "rating": rating, **more} for item in items]
    return ok(http.post("/v1/ratings", json=ratings))


def send_event(http, user, item, **more):
    return ok(http.post("/v1/events", json={"user_id": user, "item_id": item, **more}))


def new_fan(http, genre):
    """A new user who has rated five films of a genre."""
    user = new_id()
    rate(http, user, films_of(genre, 5))
    return user


def list_of(http, user, **options):
    return ok(http.get(f"/v1/users/{user}/recommendations", params=options))


def list_for(http, **body):
    return ok(http.post("/v1/recommendations", json=body))


def history_of(http, user):
    return ok(http.get(f"/v1/users/{user}/history"))


def count_of_genre(items, genre):
    """Of a list that was asked for with `fields=genres`."""
    return sum(genre in item["attributes"].get("genres", ()) for item in items["items"])
