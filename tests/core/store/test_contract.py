"""What every store does alike: SQLite, and Redis alone, behind Sentinel and as a cluster."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from foldin.core.data.records import now
from foldin.core.store.base import ABSENT, CHUNK_BYTES, FEED_PAGE, Partition, StoredUser, UserWrite
from foldin.core.store.opening import open_store
from foldin.core.store.redis import RedisStore
from foldin.core.store.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", "redis", "sentinel", "cluster"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "store")
    return request.getfixturevalue(f"{request.param}_url")


def put(store, user_id, document=b"history", change=None):
    (revision,) = store.revisions([user_id]).users
    assert store.write_users([UserWrite(user_id, revision, document, change)]) == [True]
    return store.revisions([user_id]).users[0]


def put_many(store, count):
    ids = [f"user {number}" for number in range(count)]
    assert all(store.write_users([UserWrite(each, ABSENT, b"x", each.encode()) for each in ids]))
    return ids


def scanned(pages):
    return sorted(user.user_id for page in pages for user in page)


def whole_feed(store, position=()):
    changes = []
    while (page := store.read_feed(position)).changes:
        assert page.complete
        changes, position = changes + page.changes, page.position
    return changes


def end_of_feed(store):
    page = store.read_feed(())
    while page.changes:
        page = store.read_feed(page.position)
    return page.position


def all_items(store, version=0):
    documents = []
    while (page := store.read_items(version)).documents:
        documents, version = documents + page.documents, page.version
    return documents, version


def count_up(store, times):
    for _ in range(times):
        while True:
            (user,) = store.read_users(["shared"])
            count = b"%d" % (int(user.document or 0) + 1)
            if store.write_users([UserWrite("shared", user.revision, count, count)]) == [True]:
                break


def test_an_empty_store_has_nothing(store):
    assert store.read_users(["a"]) == [StoredUser("a", ABSENT, None, None)]
    assert store.revisions(["a"]) == (0, [ABSENT])
    assert list(store.scan_users()) == []
    changes, position, complete = store.read_feed(())
    assert (changes, set(position), complete) == ([], {0}, True)
    assert store.read_items(0) == ([], 0)
    assert (store.read_value("a"), store.read_blob("a"), store.read_counts()) == (None, None, {})


def test_empty_batches_change_nothing(store):
    assert store.read_users([]) == store.write_users([]) == store.revisions([]).users == []
    assert store.write_items(0, {})
    store.write_vectors([])
    store.add_counts({})
    assert store.write_count() == 0


def test_odd_ids_stay_apart_and_come_back_in_the_order_asked(store):
    ids = ["7", "007", "7.0", "a/b c", "{1}", "'\"\\;--", "é", "e\u0301", "😀", "A", "a", "x" * 256]
    for user_id in ids:
        put(store, user_id, user_id.encode())
    asked = [*reversed(ids), "7"]
    users = store.read_users(asked)
    assert [user.document.decode() for user in users] == asked
    assert store.revisions(asked).users == [user.revision for user in users]
    assert scanned(store.scan_users()) == sorted(ids)


def test_a_conflicting_write_stores_nothing_and_the_rest_of_its_batch_succeeds(store):
    stale = put(store, "a", b"first")
    put(store, "a", b"second")
    writes = [UserWrite("a", stale, b"lost", b"lost"), UserWrite("b", ABSENT, b"new", b"kept")]
    assert store.write_users(writes) == [False, True]
    assert [user.document for user in store.read_users(["a", "b"])] == [b"second", b"new"]
    assert whole_feed(store) == [b"kept"]


def test_revisions_never_repeat_even_after_a_deletion_with_the_clock_stopped(store, monkeypatch):
    monkeypatch.setattr(f"{type(store).__module__}.now", lambda: 1_700_000_000_000_000)
    revisions = []
    for _ in range(3):
        revisions += [put(store, "a"), put(store, "a")]
        assert put(store, "a", None) == ABSENT
    assert len(set(revisions)) == 6


def test_a_vector_lasts_only_as_long_as_its_revision(store):
    revision = put(store, "a")
    store.write_vectors([("a", revision, b"vector")])
    assert store.read_users(["a"]) == [StoredUser("a", revision, b"history", b"vector")]
    assert store.read_users(["a"], vectors=False) == [StoredUser("a", revision, b"history", None)]
    put(store, "a")
    store.write_vectors([("a", revision, b"late")])
    assert store.read_users(["a"])[0].vector is None


def test_a_training_under_way_cannot_bring_back_a_deleted_user(store):
    revision = put(store, "a")
    put(store, "a", None)
    store.write_vectors([("a", revision, b"vector"), ("a", ABSENT, b"vector")])
    assert store.read_users(["a"]) == [StoredUser("a", ABSENT, None, None)]


def test_a_scan_can_start_from_a_time(store):
    put(store, "idle")
    put(store, "back")
    since = now()
    put(store, "back")
    put(store, "new")
    assert scanned(store.scan_users(since)) == ["back", "new"]


@pytest.mark.parametrize("total", [3, 12, 64])
def test_partitions_share_the_users_out(store, total):
    ids = put_many(store, 1_000)
    shares = [scanned(store.scan_users(partition=Partition(n, total))) for n in range(total)]
    assert sorted(each for share in shares for each in share) == sorted(ids)
    assert all(shares)


def test_a_scan_gives_everybody_once_while_they_are_rewritten(store, monkeypatch):
    monkeypatch.setattr(f"{type(store).__module__}._USERS_PER_PAGE", 4)
    ids, random, pages = put_many(store, 300), Random(0), []
    for page in store.scan_users():
        pages.append(page)
        rewritten = store.read_users(list({page[0].user_id, *random.sample(ids, 30)}))
        store.write_users([UserWrite(u.user_id, u.revision, b"y", None) for u in rewritten])
    assert scanned(pages) == sorted(ids)


def test_the_feed_gives_every_change_once_over_many_pages(store):
    ids = put_many(store, 10_000)
    assert sorted(whole_feed(store)) == sorted(each.encode() for each in ids)
    assert len(store.read_feed(()).changes) >= FEED_PAGE
    position = end_of_feed(store)
    put(store, "a", change=b"later")
    assert whole_feed(store, position) == [b"later"]


@pytest.fixture
def store_keeping_five_changes(settings):
    if settings.store.startswith("redis"):
        store = RedisStore(settings, feed_length=5 * 32)
    else:
        store = SqliteStore(Path(settings.store), feed_length=5)
    with store:
        yield store


def test_the_feed_says_exactly_when_it_has_dropped_changes(store_keeping_five_changes):
    store, positions = store_keeping_five_changes, []
    for number in range(8):
        positions.append(end_of_feed(store))
        put(store, "a", change=b"%d" % number)
    assert [store.read_feed(each).complete for each in positions] == [False] * 3 + [True] * 5
    assert store.read_feed(()) == ([b"3", b"4", b"5", b"6", b"7"], end_of_feed(store), False)


def test_items_come_once_each_in_the_order_of_their_last_change(store):
    assert store.write_items(0, dict.fromkeys(range(5_000), b"old"))
    assert store.write_items(5_000, dict.fromkeys(range(4_500), b"new"))
    old, new = [(c, b"old") for c in range(4_500, 5_000)], [(c, b"new") for c in range(4_500)]
    assert all_items(store) == (old + new, 9_500)
    assert all_items(store, 9_498) == (new[-2:], 9_500)
    assert store.revisions([]).catalogue == 9_500


def test_a_conflicting_write_of_items_stores_none(store):
    assert store.write_items(0, {0: b"first"})
    assert not store.write_items(0, {0: b"lost", 1: b"lost"})
    assert all_items(store) == ([(0, b"first")], 1)


def test_a_reader_of_items_misses_none_while_others_write(store):
    def write(seed):
        random = Random(seed)
        for _ in range(40):
            documents = {code: random.randbytes(4) for code in random.sample(range(300), 50)}
            while not store.write_items(store.revisions([]).catalogue, documents):
                pass

    followed, version = [], 0
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(2)]
        while version < 4_000 and not any(w.done() and w.exception() for w in writers):
            documents, version = all_items(store, version)
            followed += documents
    assert version == 4_000
    assert sorted(dict(followed).items()) == sorted(all_items(store)[0])


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, 2 * CHUNK_BYTES + 1])
def test_a_blob_of_any_size_comes_back(store, size):
    data = Random(0).randbytes(size)
    store.write_blob("model", data)
    assert store.read_blob("model") == b"".join(store.stream_blob("model")) == data
    assert list(store.stream_blob("absent")) == []


def test_a_reader_never_gets_a_mix_of_two_blobs(store, monkeypatch):
    monkeypatch.setattr("foldin.core.store.base.CHUNK_BYTES", 10)
    blobs = [b"a" * 50, b"b" * 70]
    store.write_blob("model", blobs[0])

    def replace(blob):
        for _ in range(15):
            store.write_blob("model", blob)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(replace, blob) for blob in blobs]
        while not all(writer.done() for writer in writers):
            assert store.read_blob("model") in blobs
    assert [writer.exception() for writer in writers] == [None, None]


def test_threads_lose_no_update(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, [store] * 4, [25] * 4))
    assert whole_feed(store) == [b"%d" % count for count in range(1, 101)]


def test_processes_that_open_an_empty_store_at_once_lose_no_update(settings):
    spawn = multiprocessing.get_context("spawn")
    start = spawn.Barrier(4)
    processes = [spawn.Process(target=open_and_count, args=(settings, start)) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    with open_store(settings) as store:
        assert whole_feed(store) == [b"%d" % count for count in range(1, 101)]


def open_and_count(settings, start):
    start.wait(60)
    with open_store(settings) as store:
        count_up(store, 25)
