"""The SQLite file: its schema, a connection for each thread, and transactions."""

import os
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import apsw

from foldin.core.errors import InvalidInput, StoreUnavailable
from foldin.core.store.base import FORMAT, check_format

_SCHEMA = f"""
CREATE TABLE totals (revision INTEGER, user_writes INTEGER, catalogue INTEGER, feed INTEGER);
INSERT INTO totals VALUES (0, 0, 0, 0);

-- Apart from their documents, so that checking a revision reads few pages. A user's `number` is
-- their first revision. It stays, so that a document is rewritten where it lies.
CREATE TABLE users (
    id TEXT PRIMARY KEY, revision INTEGER NOT NULL, number INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE documents (number INTEGER PRIMARY KEY, document BLOB NOT NULL, padding BLOB NOT NULL);
-- A write leaves the vector of an earlier revision unread, since removing it costs more pages.
CREATE TABLE vectors (number INTEGER PRIMARY KEY, revision INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE TABLE feed (position INTEGER PRIMARY KEY, change BLOB NOT NULL);

CREATE TABLE items (version INTEGER PRIMARY KEY, code INTEGER UNIQUE, document BLOB NOT NULL);
CREATE TABLE named_values (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE counts (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;

-- A blob gets its name once all its chunks are written.
CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, started_at INTEGER);
CREATE TABLE chunks (blob INTEGER, number INTEGER, data BLOB, UNIQUE (blob, number));

PRAGMA user_version = {FORMAT};
"""

_MAX_LOG_BYTES = 16_000_000
_PAGES_PER_LOG_CHECK = 250
_READER_POLLS = 100

# On macOS, only `fullfsync` flushes the drive's own cache.
_CONNECTION_SETTINGS = f"""
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA wal_autocheckpoint = 2000;
PRAGMA journal_size_limit = {_MAX_LOG_BYTES};
"""

_ROWS_PER_STATEMENT = 32
"""The rows in one INSERT: few enough that a statement of each length stays prepared."""
_LOCK_POLL_SECONDS = 0.001
_LOCK_POLLS = 5_000


class Database:
    """A SQLite file in WAL mode. Its errors are raised as `StoreUnavailable`."""

    def __init__(self, folder: Path) -> None:
        self._path = _private_folder(folder) / "foldin.sqlite"
        self._log = self._path.with_name("foldin.sqlite-wal")
        self._stuck_log_bytes = 0
        self._local = threading.local()
        self._connections: weakref.WeakSet[apsw.Connection] = weakref.WeakSet()
        self._connections_lock = threading.Lock()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def read(self, query: str, *values: Any) -> list[Any]:
        """Run one query and return all rows. It sees one snapshot, and never waits for a writer."""
        try:
            return self._connection().execute(query, values).fetchall()
        except apsw.Error as error:
            raise self._unavailable(error) from None

    @contextmanager
    def writing(self) -> Iterator[apsw.Connection]:
        """A write transaction, committed at the end of the block or rolled back on an error."""
        try:
            connection = self._connection()
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield connection
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
        except apsw.Error as error:
            raise self._unavailable(error) from None
        if connection.status(apsw.SQLITE_DBSTATUS_CACHE_WRITE)[0] >= _PAGES_PER_LOG_CHECK:
            connection.status(apsw.SQLITE_DBSTATUS_CACHE_WRITE, reset=True)
            with suppress(apsw.Error, OSError):  # the write is committed in any case
                self._limit_log(connection)

    def close(self) -> None:
        with self._connections_lock:
            for connection in list(self._connections):
                connection.close()

    def _connection(self) -> apsw.Connection:
        connection: apsw.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = apsw.Connection(str(self._path), statementcachesize=200)
            connection.set_busy_handler(_wait_for_lock)
            connection.execute(_CONNECTION_SETTINGS).fetchall()
            self._local.connection = connection
            with self._connections_lock:
                self._connections.add(connection)
        return connection

    def _limit_log(self, connection: apsw.Connection) -> None:
        """If the write-ahead log is over its limit, wait briefly for its readers and restart it.

        SQLite's own checkpoints never wait, so readers that overlap keep the log growing. After a
        reader that outlasts the wait, the next try comes once the log has grown further.
        """
        size, stuck = self._log.stat().st_size, self._stuck_log_bytes
        if size <= _MAX_LOG_BYTES or stuck <= size < stuck + _MAX_LOG_BYTES // 4:
            return
        self._stuck_log_bytes = size
        connection.set_busy_handler(lambda polls: polls < _READER_POLLS and _wait_for_lock(polls))
        try:
            connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_RESTART)
            self._stuck_log_bytes = 0
        finally:
            connection.set_busy_handler(_wait_for_lock)

    def _prepare(self) -> None:
        """Create the schema in a new file, and check the format of an existing one."""
        if not self._format():
            self._path.chmod(0o600)
            self._switch_to_wal()
            with self.writing() as connection:
                if not self._format():  # another process may have come first
                    connection.execute(_SCHEMA)
        check_format(self._format())

    def _format(self) -> int:
        return int(self.read("PRAGMA user_version")[0][0])

    def _switch_to_wal(self) -> None:
        # When two processes switch at once, SQLite fails one without calling its busy handler.
        deadline = time.monotonic() + _LOCK_POLLS * _LOCK_POLL_SECONDS
        while True:
            try:
                self.read("PRAGMA journal_mode = WAL")
                return
            except StoreUnavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_LOCK_POLL_SECONDS)

    def _unavailable(self, error: apsw.Error) -> StoreUnavailable:
        return StoreUnavailable(f"the store in {self._path.parent} failed: {error}")


def insert_rows(db: apsw.Connection, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert rows in bulk, putting many at a time in place of the statement's `{}`.

    After each statement the thread must take the GIL again, which in a busy worker holds up every
    other writer.
    """
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        part = rows[start : start + _ROWS_PER_STATEMENT]
        marks = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
        db.execute(statement.format(marks), [*chain.from_iterable(part)])


def _wait_for_lock(polls: int) -> bool:
    """A busy handler that polls for the write lock at a fixed interval.

    SQLite's own backs off to 100 ms, and so misses the gaps between an import's transactions.
    """
    time.sleep(_LOCK_POLL_SECONDS)
    return polls < _LOCK_POLLS


def _private_folder(folder: Path) -> Path:
    """Create the store's folder, for its owner only, and check that it is writable."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except FileExistsError:
        raise InvalidInput(f"the store must be a folder, but {folder} is a file") from None
    except OSError as error:
        raise InvalidInput(f"cannot create the store's folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InvalidInput(f"cannot write to the store's folder {folder}")
    return folder
