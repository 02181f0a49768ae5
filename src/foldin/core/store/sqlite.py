"""The SQLite store: one file in a folder, shared by the processes of one machine."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

import msgspec

from foldin.core.data.records import HOUR, now
from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import (
    ABSENT,
    EVERYBODY,
    FEED_LENGTH,
    ITEMS_PER_PAGE,
    FeedPage,
    FeedPosition,
    ItemPage,
    Partition,
    Revisions,
    Store,
    StoredUser,
    UserWrite,
    chunks_of,
)
from foldin.core.store.sqlite_database import Database, insert_rows

_USERS_PER_PAGE = 500
_ROWS_PER_PAGE = 4_096

_USERS = """
    SELECT id, revision, document, vector
    FROM users JOIN documents USING (number) LEFT JOIN vectors USING (number, revision)
"""
_USERS_WITHOUT_VECTORS = """
    SELECT id, revision, document, NULL FROM users JOIN documents USING (number)
"""
_PUT_DOCUMENTS = """
    INSERT INTO documents VALUES {}
    ON CONFLICT DO UPDATE SET document = excluded.document, padding = excluded.padding
"""
_DELETE_USER = """
    DELETE FROM users WHERE id = ?;
    DELETE FROM documents WHERE number = ?;
    DELETE FROM vectors WHERE number = ?
"""


class SqliteStore(Store):
    local = True

    def __init__(self, folder: Path, feed_length: int = FEED_LENGTH) -> None:
        self._database = Database(folder)
        self._read = self._database.read
        self._writing = self._database.writing
        self._feed_length = feed_length

    def revisions(self, user_ids: Sequence[str]) -> Revisions:
        rows = self._read(
            "SELECT catalogue, users.id, users.revision FROM totals "
            "LEFT JOIN json_each(?) ON true LEFT JOIN users ON users.id = value",
            _json(user_ids),
        )
        found = {user_id: revision for _, user_id, revision in rows}
        return Revisions(rows[0][0], [found.get(user_id, ABSENT) for user_id in user_ids])

    def read_users(self, user_ids: Sequence[str], *, vectors: bool = True) -> list[StoredUser]:
        users = _USERS if vectors else _USERS_WITHOUT_VECTORS
        rows = self._read(f"{users} WHERE id IN (SELECT value FROM json_each(?))", _json(user_ids))
        found = {row[0]: row for row in rows}
        return [StoredUser(*found.get(each, (each, ABSENT, None, None))) for each in user_ids]

    def write_users(self, writes: Sequence[UserWrite]) -> list[bool]:
        written, users, documents, changes = [], [], [], []
        with self._writing() as db:
            revision, position, stored = db.execute(
                "SELECT max(revision, ?), feed, ("
                "  SELECT json_group_object(id, json_array(revision, number)) FROM users"
                "  WHERE id IN (SELECT value FROM json_each(?))"
                ") FROM totals",
                (now(), _json([write.user_id for write in writes])),
            ).get
            stored = msgspec.json.decode(stored)
            for user_id, expected, document, change in writes:
                revision += 1
                current, number = stored.get(user_id, (ABSENT, revision))
                written.append(current == expected)
                if current != expected:
                    continue
                if document is None:
                    db.execute(_DELETE_USER, (user_id, number, number))
                else:
                    users.append((user_id, revision, number))
                    documents.append((number, document, _padding(len(document))))
                if change is not None:
                    position += 1
                    changes.append((position, change))
            insert_rows(db, "REPLACE INTO users VALUES {}", users)
            insert_rows(db, _PUT_DOCUMENTS, documents)
            insert_rows(db, "INSERT INTO feed VALUES {}", changes)
            db.execute("DELETE FROM feed WHERE position <= ?", [position - self._feed_length])
            db.execute(
                "UPDATE totals SET revision = ?, feed = ?, user_writes = user_writes + ?",
                (revision, position, sum(written)),
            )
        return written

    def scan_users(
        self, written_since: int = 0, partition: Partition = EVERYBODY
    ) -> Iterator[list[StoredUser]]:
        query = f"{_USERS} WHERE id > ? AND revision >= ? ORDER BY id LIMIT {_USERS_PER_PAGE}"
        last_id = ""
        while rows := self._read(query, last_id, written_since):
            last_id = rows[-1][0]
            yield [StoredUser(*row) for row in rows if partition.holds(row[0])]

    def write_vectors(self, vectors: Sequence[tuple[str, int, bytes]]) -> None:
        for start in range(0, len(vectors), _ROWS_PER_PAGE):
            with self._writing() as db:
                db.executemany(
                    "REPLACE INTO vectors "
                    "SELECT number, revision, ?3 FROM users WHERE id = ?1 AND revision = ?2",
                    vectors[start : start + _ROWS_PER_PAGE],
                )

    def write_count(self) -> int:
        return int(self._read("SELECT user_writes + catalogue FROM totals")[0][0])

    def read_feed(self, after: FeedPosition) -> FeedPage:
        (start,) = after or (0,)
        rows = self._read(
            "SELECT position, change FROM feed WHERE position > ? ORDER BY position LIMIT ?",
            start,
            _ROWS_PER_PAGE,
        )
        if not rows:
            return FeedPage([], (start,), True)
        return FeedPage([change for _, change in rows], (rows[-1][0],), rows[0][0] == start + 1)

    def read_items(self, after_version: int) -> ItemPage:
        rows = self._read(
            "SELECT version, code, document FROM items WHERE version > ? ORDER BY version LIMIT ?",
            after_version,
            ITEMS_PER_PAGE,
        )
        return ItemPage([row[1:] for row in rows], rows[-1][0] if rows else after_version)

    def write_items(self, version: int, documents: Mapping[int, bytes]) -> bool:
        rows = [(at, *item) for at, item in enumerate(documents.items(), version + 1)]
        with self._writing() as db:
            if db.execute("SELECT catalogue FROM totals").get != version:
                return False
            insert_rows(db, "REPLACE INTO items VALUES {}", rows)
            db.execute("UPDATE totals SET catalogue = ?", [version + len(rows)])
        return True

    def read_value(self, name: str) -> bytes | None:
        rows = self._read("SELECT value FROM named_values WHERE name = ?", name)
        return rows[0][0] if rows else None

    def swap_value(self, name: str, old: bytes | None, new: bytes) -> bool:
        with self._writing() as db:
            if self.read_value(name) != old:
                return False
            db.execute("REPLACE INTO named_values VALUES (?, ?)", (name, new))
        return True

    def read_blob(self, name: str) -> bytes | None:
        rows = self._read(
            "SELECT data FROM chunks WHERE blob = (SELECT id FROM blobs WHERE name = ?) "
            "ORDER BY number",
            name,
        )
        return b"".join(data for (data,) in rows) if rows else None

    def stream_blob(self, name: str) -> Iterator[bytes]:
        for (blob,) in self._read("SELECT id FROM blobs WHERE name = ?", name):
            query, numbers = "SELECT data FROM chunks WHERE blob = ? AND number = ?", count()
            while rows := self._read(query, blob, next(numbers)):
                yield rows[0][0]

    def write_blob(self, name: str, data: bytes) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM blobs WHERE name IS NULL AND started_at < ?", [now() - HOUR])
            blob = db.execute("INSERT INTO blobs (started_at) VALUES (?) RETURNING id", [now()]).get
        try:
            for number, chunk in enumerate(chunks_of(data)):
                with self._writing() as db:
                    db.execute("INSERT INTO chunks VALUES (?, ?, ?)", (blob, number, chunk))
            with self._writing() as db:
                db.execute("UPDATE OR REPLACE blobs SET name = ? WHERE id = ?", (name, blob))
                if not db.changes():
                    raise StoreUnavailable(f"writing {name} took over an hour, and was given up")
        finally:
            with self._writing() as db:
                db.execute("DELETE FROM blobs WHERE id = ? AND name IS NULL", [blob])
            self._drop_orphaned_chunks()

    def delete_blob(self, name: str) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM blobs WHERE name = ?", [name])
        self._drop_orphaned_chunks()

    def add_counts(self, counts: Mapping[str, int]) -> None:
        with self._writing() as db:
            db.executemany(
                "INSERT INTO counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2",
                list(counts.items()),
            )

    def read_counts(self) -> dict[str, int]:
        return dict(self._read("SELECT name, count FROM counts"))

    def close(self) -> None:
        self._database.close()

    def _drop_orphaned_chunks(self) -> None:
        """Delete the chunks of blobs that are gone, in one short transaction each."""
        orphaned = "SELECT blob, number FROM chunks WHERE blob NOT IN (SELECT id FROM blobs)"
        for chunk in self._read(orphaned):
            with self._writing() as db:
                db.execute("DELETE FROM chunks WHERE blob = ? AND number = ?", chunk)


def _padding(size: int) -> bytes:
    """Zeros that round a document's size up, by at most an eighth.

    An UPDATE that keeps a row's size writes only its changed pages.
    """
    return bytes(-size % (1 << (size // 16).bit_length()))


def _json(user_ids: Sequence[str]) -> str:
    return msgspec.json.encode(user_ids).decode()
