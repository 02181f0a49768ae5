import gc
import sys
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest

from foldin.core.catalogue.catalogue import UNKNOWN, Catalogue
from foldin.core.catalogue.filter import parse_filter
from foldin.core.catalogue.item import Item
from foldin.core.data.records import HOUR, format_time


@pytest.fixture
def set_clock(monkeypatch):
    return lambda hours: monkeypatch.setattr(
        "foldin.core.catalogue.catalogue.now", lambda: hours * HOUR
    )


def at(hours):
    return format_time(hours * HOUR)


def put(catalogue, *items):
    codes = (catalogue.codes.get(item.item_id, len(catalogue) + n) for n, item in enumerate(items))
    catalogue.update(list(zip(codes, items, strict=True)), catalogue.version + len(items))
    return catalogue


def listed(catalogue):
    return catalogue.decode(np.flatnonzero(catalogue.listable()))


def bytes_kept_by(work):
    tracemalloc.start()
    try:
        work()
        gc.collect()
        sys._clear_internal_caches()  # they hold up to 4,096 names that NumPy has looked up
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_a_lazy_catalogue_finds_what_came_before_and_after_its_first_filter():
    catalogue = put(Catalogue(lazy=True), Item("a", 0, {"title": "Old", "size": 1}))
    put(catalogue, Item("a", 0, {"title": "Up", "size": 2}))
    put(catalogue, Item("b", 0, {"size": 1}))
    assert catalogue.matching(parse_filter({"size": 1})).tolist() == [False, True]

    put(catalogue, Item("b", 0, {"title": "Up again", "size": 2}))

    assert catalogue.matching(parse_filter({"size": 2})).all()
    assert catalogue.search("up", 5).tolist() == [0, 1]
    assert not len(catalogue.search("old", 5))


def test_items_come_back_as_they_were_given():
    items = [Item("7", 1, {"tags": ["a"], "embedding": [0.1, 2.0]}), Item("007", 2, deleted=True)]
    catalogue = put(Catalogue(), *items)
    assert list(catalogue.items) == catalogue.items[:] == items
    assert catalogue.items[-1] == items[1]
    assert catalogue.encode(["007", "other", "7"]).tolist() == [1, UNKNOWN, 0]


def test_a_code_whose_item_has_not_arrived_is_in_no_list():
    catalogue = Catalogue()
    catalogue.update([(2, Item("c", 0))], 1)
    assert listed(catalogue) == ["c"]
    assert catalogue.matching(parse_filter({})).tolist() == [False, False, True]
    catalogue.update([(0, Item("a", 0))], 2)
    assert listed(catalogue) == ["a", "c"]


def test_unavailable_and_deleted_items_are_not_listed_until_they_return():
    catalogue = put(Catalogue(), Item("a", 0, {"available": False}), Item("b", 0, deleted=True))
    assert listed(catalogue) == []
    assert listed(put(catalogue, Item("a", 0, {"available": True}), Item("b", 0))) == ["a", "b"]


def test_items_drop_out_as_the_clock_passes_their_expiry(set_clock):
    catalogue = put(
        Catalogue(item_lifetime=timedelta(hours=10)),
        Item("first seen", 1 * HOUR),
        Item("created", 1 * HOUR, {"created_at": at(3)}),
        Item("sooner", 1 * HOUR, {"expires_at": at(2)}),
        Item("later", 1 * HOUR, {"expires_at": at(20)}),
    )
    for hours, expected in [
        (1, ["first seen", "created", "sooner", "later"]),
        (2, ["first seen", "created", "later"]),
        (11, ["created", "later"]),
        (13, ["later"]),
        (20, []),
    ]:
        set_clock(hours)
        assert listed(catalogue) == expected


def test_a_new_expiry_holds_at_once_and_can_bring_an_item_back(set_clock):
    set_clock(5)
    catalogue = put(Catalogue(), Item("a", 0))
    assert listed(catalogue) == ["a"]
    assert listed(put(catalogue, Item("a", 0, {"expires_at": at(4)}))) == []
    assert listed(put(catalogue, Item("a", 0, {"expires_at": at(6)}))) == ["a"]


def test_a_filter_sees_the_expiry_that_the_lifetime_gives():
    catalogue = put(Catalogue(timedelta(hours=2)), Item("a", 0), Item("b", 5 * HOUR))
    assert catalogue.matching(parse_filter({"expires_at": {"$lt": at(3)}})).tolist() == [1, 0]


def test_created_at_is_the_attribute_or_else_first_sight():
    catalogue = put(Catalogue(), Item("a", 9, {"created_at": at(2)}), Item("b", 9))
    assert catalogue.created_at().tolist() == [2 * HOUR, 9]


def test_changes_since_a_version_include_deletions():
    catalogue = put(Catalogue(), Item("a", 0), Item("b", 0), Item("c", 0))
    before = catalogue.version
    put(catalogue, Item("d", 0), Item("b", 0, deleted=True))
    assert catalogue.decode(catalogue.changed_since(0)) == ["a", "b", "c", "d"]
    assert catalogue.decode(catalogue.changed_since(before)) == ["b", "d"]
    assert catalogue.decode(catalogue.changed_since(catalogue.version)) == []


def test_memory_does_not_grow_with_updates_or_filters():
    catalogue = put(Catalogue(), *(Item(str(code), 0) for code in range(1_000)))

    def churn():
        for n in range(1_000):
            put(catalogue, Item("0", 0, {"title": f"word{n}", f"name{n}": n, "tags": [str(n)]}))
            catalogue.matching(parse_filter({"tags": str(n)}))
            catalogue.search("word", 1)
        for n in range(1_000):
            catalogue.matching(parse_filter({"tags": str(n)}))

    put(Catalogue(), Item("warm", 0, {"title": "up"})).search("up", 1)  # NumPy imports lazily
    assert bytes_kept_by(churn) < 100_000


def test_an_embedding_takes_less_than_half_of_what_a_list_of_floats_would():
    catalogue, count, length = Catalogue(), 100, 768

    def load():
        vectors = np.random.default_rng(0).random((count, length)).tolist()
        put(catalogue, *(Item(str(n), 0, {"embedding": each}) for n, each in enumerate(vectors)))

    assert bytes_kept_by(load) < count * length * 16


def test_the_newest_follow_new_items_new_dates_and_narrow_masks():
    def newest(count, among=slice(None)):
        eligible = np.zeros(len(catalogue), np.bool_)
        eligible[among] = True
        return sorted(catalogue.newest(eligible, count).tolist())

    catalogue = put(Catalogue(), *(Item(str(n), (n - 100) * HOUR) for n in range(5_000)))
    assert newest(2) == [4_998, 4_999]
    assert newest(3, among=[1, 2, 3, 4_000]) == [2, 3, 4_000]
    put(catalogue, Item("7", 0, {"created_at": at(9_000)}), Item("4999", 0))
    assert newest(2) == [7, 4_998]
    put(catalogue, Item("late", 6_000 * HOUR))
    assert newest(2) == [7, 5_000]
