"""A list never holds an item that does not qualify, and is short only when too few qualify."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.calls import ids, new_id, ok, rate

FILMS = [f"film-{number}" for number in range(2, 10)]
NEW = range(6)
STATES = {
    "listed": {},
    "unavailable": {"available": False},
    "expired": {"expires_at": "2020-01-01"},
    "deleted": {},
}
PATHS = [
    "/v1/users/{user}/recommendations?",
    "/v1/users/{user}/recommendations?rank_by=rating&",
    *(f"/v1/{name}?user_id={{user}}&" for name in ("popular", "trending", "newest")),
    *(
        f"/v1/items/film-1/similar?by={by}&user_id={{user}}&"
        for by in ("taste", "together", "content")
    ),
]
places = st.sets(st.integers(0, len(FILMS) + len(NEW) - 1))


@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    states=st.lists(st.sampled_from(list(STATES)), min_size=len(NEW), max_size=len(NEW)),
    rated=places,
    excluded=places,
    path=st.sampled_from(PATHS),
    seen=st.sampled_from(["exclude", "include", "only"]),
    k=st.integers(1, 15),
    adjustment=st.sampled_from(
        ["explain=true", "diversity=0.7", "explore=0.5", 'boost=[{"where":{"year":1999},"by":9}]']
    ),
)
def test_pages_hold_exactly_the_items_that_qualify(
    workers, shelf, states, rated, excluded, path, seen, k, adjustment
):
    writer, reader = workers
    with shelf(writer, len(NEW)) as (new, _):
        user, items = new_id(), FILMS + new
        rated, excluded = ({items[place] for place in each} for each in (rated, excluded))
        for item, state in zip(new, states, strict=True):
            url = f"/v1/items/{item}"
            ok(writer.delete(url) if state == "deleted" else writer.patch(url, json=STATES[state]))
        rate(writer, user, sorted(rated))

        listed = {*FILMS, *(i for i, state in zip(new, states, strict=True) if state == "listed")}
        by_seen = {"exclude": listed - rated, "include": listed, "only": listed & rated}
        remaining = by_seen[seen] - excluded

        where = json.dumps({"item_id": {"$in": items}})
        options = [f"k={k}", f"seen={seen}", f"where={where}", adjustment]
        url = path.format(user=user) + "&".join(options + [f"exclude={i}" for i in excluded])
        cursor = ""
        while True:
            page = ok(reader.get(url + cursor))
            assert len(ids(page)) == len(set(ids(page))) == min(k, len(remaining))
            assert set(ids(page)) <= remaining
            remaining -= set(ids(page))
            assert bool(page["next_cursor"]) == bool(remaining)
            if not remaining:
                break
            cursor = f"&cursor={page['next_cursor']}"
