import pytest

from foldin.core.data.event_types import RATING, kind_of
from foldin.core.data.records import format_time
from foldin.core.data.user import User
from foldin.core.settings import Settings
from foldin.core.store.replica import Replica
from foldin.io.importer import read_files
from foldin.io.options import ReadOptions


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """A file, or its content, as (user, item, type, value, time) rows. A rating has no type."""

    def read(file, settings=None, **options):
        path = write(file) if isinstance(file, str | bytes) else file
        batch = read_files(settings or Settings(), path, None, None, ReadOptions(**options)).batch
        types = {RATING: None} | {kind_of(name): name for name in batch.types}
        return [
            (
                batch.user_ids[user],
                batch.item_ids[item],
                types[kind],
                value if value == value else None,
                format_time(time),
            )
            for user, (item, kind, value, time) in zip(
                batch.users, batch.records.tolist(), strict=True
            )
        ]

    return read


@pytest.fixture
def dump():
    """All that a store holds, in plain Python: its items, and each user's records."""

    def dump(store):
        replica = Replica(store)
        replica.sync_catalogue()
        stored = [each for page in store.scan_users() for each in page]
        users = {each.user_id: User.unpack(each.document) for each in stored}
        return list(replica.live.catalogue.items), {
            user_id: (list(user.history), user.attributes) for user_id, user in users.items()
        }

    return dump
