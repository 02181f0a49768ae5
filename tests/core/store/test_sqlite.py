import stat
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import apsw
import pytest

from foldin.core.data.records import DAY, now
from foldin.core.errors import StoreRefused, StoreUnavailable
from foldin.core.store.base import ABSENT, CHUNK_BYTES, UserWrite
from foldin.core.store.opening import open_store


@pytest.fixture
def store_url(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "store" / "foldin.sqlite"


@pytest.fixture
def database(store, file):
    with closing(apsw.Connection(str(file))) as connection:
        yield connection


def test_only_the_owner_can_read_the_store(store, file):
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    assert {stat.S_IMODE(each.stat().st_mode) for each in file.parent.iterdir()} == {0o600}


def test_a_newer_format_is_refused_by_name(database, settings):
    database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreRefused, match="format 99"):
        open_store(settings)


def test_a_file_that_is_no_database_is_explained_and_left_alone(settings, file):
    file.parent.mkdir()
    file.write_text("not a database " * 100)
    with pytest.raises(StoreUnavailable, match="not a database"):
        open_store(settings)
    assert file.read_text() == "not a database " * 100


def test_a_stuck_writer_fails_writes_but_neither_reads_nor_opening(database, settings, monkeypatch):
    monkeypatch.setattr("foldin.core.store.sqlite_database._LOCK_POLLS", 5)
    database.execute("BEGIN EXCLUSIVE; UPDATE totals SET catalogue = 7")
    with open_store(settings) as store:
        assert store.revisions(["a"]) == (0, [ABSENT])
        with pytest.raises(StoreUnavailable, match="locked"):
            store.swap_value("a", None, b"1")
        database.execute("ROLLBACK")
        assert store.swap_value("a", None, b"1")


def test_a_full_disk_refuses_a_write_whole(store):
    store.write_blob("model", b"old")
    store._read("PRAGMA max_page_count = 100")
    with pytest.raises(StoreUnavailable, match="full"):
        store.write_items(0, {0: b"small", 1: bytes(CHUNK_BYTES)})
    with pytest.raises(StoreUnavailable, match="full"):
        store.write_blob("model", bytes(CHUNK_BYTES))
    assert (store.read_items(0), store.read_blob("model")) == (([], 0), b"old")
    assert store.write_items(0, {0: b"small"})


def test_a_deleted_user_is_erased_from_the_file(settings, file):
    with open_store(settings) as store:
        writes = [UserWrite(name, ABSENT, name.encode() * 5_000, None) for name in ("ada", "bob")]
        store.write_users(writes)
        (ada,) = store.revisions(["ada"]).users
        store.write_vectors([("ada", ada, b"the vector of ada")])
        store.write_users([UserWrite("ada", ada, b"ada" * 5_001, None)])
    with open_store(settings) as store:
        store.write_users([UserWrite("ada", store.revisions(["ada"]).users[0], None, None)])
    on_disk = b"".join(each.read_bytes() for each in file.parent.iterdir())
    assert b"bob" in on_disk
    assert b"ada" not in on_disk


def test_adding_to_a_long_document_writes_only_a_few_pages(store, file):
    log, document = file.with_name("foldin.sqlite-wal"), bytes(range(250)) * 480
    store.write_users([UserWrite("ada", ABSENT, document, None)])
    before = log.stat().st_size
    store.write_users([UserWrite("ada", store.revisions(["ada"]).users[0], document + b"+", None)])
    assert 0 < log.stat().st_size - before < len(document) / 5
    assert store.read_users(["ada"])[0].document == document + b"+"


def test_replaced_and_deleted_blobs_leave_no_chunks(store, database):
    store.write_blob("model", bytes(3 * CHUNK_BYTES))
    store.write_blob("model", b"small")
    assert database.execute("SELECT count(*) FROM chunks").get == 1
    store.delete_blob("model")
    assert database.execute("SELECT count(*) FROM chunks").get == 0


def test_the_chunks_of_a_killed_writer_are_removed_later(store, database, store_url, monkeypatch):
    program = """
import os, pathlib, sys
from foldin.core.store import sqlite
def die_after_one(data):
    yield data
    os._exit(0)
sqlite.chunks_of = die_after_one
sqlite.SqliteStore(pathlib.Path(sys.argv[1])).write_blob("model", b"half")
"""
    subprocess.run([sys.executable, "-c", program, store_url], check=True)
    assert store.read_blob("model") is None
    assert database.execute("SELECT data FROM chunks").fetchall() == [(b"half",)]
    monkeypatch.setattr("foldin.core.store.sqlite.now", lambda: now() + DAY)
    store.write_blob("other", b"whole")
    assert database.execute("SELECT data FROM chunks").fetchall() == [(b"whole",)]


def test_a_commit_flushes_the_drives_cache_on_macos_too(store):
    assert store._read("PRAGMA synchronous") + store._read("PRAGMA fullfsync") == [(2,), (1,)]


def test_the_log_stays_near_its_limit_though_some_reader_is_always_active(store, file, monkeypatch):
    def read_again(*_):
        """One reader starts before the other ends."""
        readers.reverse()
        readers[0].execute("BEGIN; SELECT * FROM totals").fetchall()
        if readers[1].in_transaction:
            readers[1].execute("COMMIT")

    readers, sizes = [apsw.Connection(str(file)) for _ in range(2)], []
    monkeypatch.setattr("foldin.core.store.sqlite_database.time", SimpleNamespace(sleep=read_again))
    for number in range(60):
        read_again()
        store.swap_value(str(number), None, bytes(1_000_000))
        sizes.append(file.with_name("foldin.sqlite-wal").stat().st_size)
    for reader in readers:
        reader.close()
    assert max(sizes) < 19_000_000


def test_a_stuck_reader_fails_no_write_and_the_log_shrinks_after_it(store, database, file):
    log = file.with_name("foldin.sqlite-wal")
    database.execute("BEGIN; SELECT * FROM totals").fetchall()
    store.write_blob("during", bytes(25_000_000))
    assert log.stat().st_size > 25_000_000
    database.execute("COMMIT")
    store.write_blob("after", b"small")
    assert log.stat().st_size <= 16_000_000
