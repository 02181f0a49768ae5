import pytest

from foldin.core.data.records import DAY, now
from foldin.core.errors import StoreUnavailable
from foldin.core.store.tombstones import Tombstone, Tombstones


def test_another_process_gets_each_tombstone_and_the_latest_of_a_user(store):
    one, other = Tombstones(store), Tombstones(store)
    for moment in (1, 3, 2):
        for user in range(20):
            one.add(f"user-{user}", Tombstone(moment, user))
        other.sync()
    assert [other.get(f"user-{user}") for user in range(20)] == [(3, user) for user in range(20)]
    assert other.get("user-20") is None


def test_a_worker_holds_only_the_recent_ones(store):
    Tombstones(store).add("old", Tombstone(now() - 2 * DAY, 0))
    Tombstones(store).add("new", Tombstone(now(), 0))
    recent = Tombstones(store, max_age=DAY)
    recent.sync()
    assert recent.get("old") is None
    assert recent.get("new")


def test_the_store_holds_no_readable_id(store):
    Tombstones(store).add("ada@example.com", Tombstone(1, 1))
    names = ["tombstones", *(f"tombstones/{number}" for number in range(256))]
    values = list(filter(None, map(store.read_value, names)))
    assert len(values) == 2
    assert b"ada@" not in b"".join(values)


def test_a_refused_tombstone_holds_in_its_process_until_it_is_saved(store, monkeypatch):
    def refuse(*_):
        raise StoreUnavailable("full")

    one, other = Tombstones(store), Tombstones(store)
    with monkeypatch.context() as patch:
        patch.setattr(store, "swap_value", refuse)
        with pytest.raises(StoreUnavailable):
            one.add("ada", Tombstone(1, 1))
    assert one.get("ada") == (1, 1)
    one.save()
    other.sync()
    assert other.get("ada") == (1, 1)
