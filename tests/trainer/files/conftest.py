import pytest

from core.event_types import RATING, kind_of
from core.records import format_time
from core.settings import Settings
from core.store.mirror import Mirror
from core.user import User
from trainer.files.importer import read_files
from trainer.files.options import ReadOptions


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
        mirror = Mirror(store)
        mirror.sync_catalogue()
        stored = [each for page in store.scan_users() for each in page]
        users = {each.user_id: User.unpack(each.document) for each in stored}
        return list(mirror.live.catalogue.items), {
            user_id: (list(user.history), user.attributes) for user_id, user in users.items()
        }

    return dump
