"""The catalogue over HTTP."""

import time

import pytest

from tests.calls import history_of, ids, list_for, new_id, ok, rate, refusal
from tests.service_process import eventually


def test_patch_and_bulk_writes_merge_and_put_replaces(workers, shelf):
    one, other = workers
    with shelf(one, 1, colour="red", size=3) as ((item,), where):
        url = f"/v1/items/{item}"
        ok(one.patch(url, json={"colour": None, "changes": ["a"]}))
        ok(one.post("/v1/items", json={"item_id": item, "size": 4}))
        assert ok(other.get(url)) == {"item_id": item, "size": 4, "changes": ["a"], **where}
        ok(other.put(url, json={"title": "Up"}))
        assert ok(one.get(url)) == {"item_id": item, "title": "Up"}


def test_a_change_holds_from_the_next_request_to_another_worker(workers, shelf):
    one, other = workers
    with shelf(one, 3) as (items, _):
        assert sorted(ids(list_for(other, candidates=items))) == items
        ok(one.patch(f"/v1/items/{items[0]}", json={"available": False}))
        assert sorted(ids(list_for(other, candidates=items))) == items[1:]
        ok(one.delete(f"/v1/items/{items[1]}"))
        assert ids(list_for(other, candidates=items)) == items[2:]


def test_a_deleted_item_stays_deleted_until_it_is_put_again(http, shelf):
    with shelf(http, 1) as (items, _):
        user, url = new_id(), f"/v1/items/{items[0]}"
        ok(http.delete(url))
        rate(http, user, items)
        ok(http.post("/v1/items", json=[{"item_id": items[0], "available": True}]))
        assert "deleted" in refusal(http.patch(url, json={"available": True}), 404)
        assert ids(list_for(http, candidates=items)) == []
        assert len(history_of(http, user)["ratings"]) == 1
        ok(http.put(url, json={}))
        assert ids(list_for(http, candidates=items)) == items


def test_an_item_expires_with_no_further_write(http, shelf):
    with shelf(http, 1, expires_at=time.time() + 0.5) as (items, _):
        eventually(lambda: ids(list_for(http, candidates=items)) == [])


def test_an_unavailable_item_is_still_the_seed_of_a_list(http, shelf):
    with shelf(http, 1, available=False) as ((item,), _):
        assert len(ids(ok(http.get(f"/v1/items/{item}/similar")))) == 10


def test_items_are_found_by_a_part_of_their_title(http, shelf):
    with shelf(http, 1, title="Le Fabuleux Destin d'Amélie") as (items, _):
        assert ids(ok(http.get("/v1/items", params={"q": "fabuleux amel"}))) == items


@pytest.mark.parametrize("suffix", ["", "/similar", "/audience"])
def test_an_unknown_item_is_not_found(http, suffix):
    assert "'missing'" in refusal(http.get(f"/v1/items/missing{suffix}"), 404)


def test_one_invalid_item_stores_none(http):
    first = new_id()
    items = [{"item_id": first}, {"item_id": new_id(), "available": "yes"}]
    assert "available" in refusal(http.post("/v1/items", json=items))
    refusal(http.get(f"/v1/items/{first}"), 404)
