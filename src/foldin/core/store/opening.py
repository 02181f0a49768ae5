"""Opens the store that `FOLDIN_STORE` names, importing only the driver that it needs."""

import re
from pathlib import Path

from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.base import Store
lazy from foldin.core.store.redis import RedisStore
lazy from foldin.core.store.sqlite import SqliteStore

_REDIS = re.compile(r"rediss?(\+sentinel)?://")
_PLAINLY_A_PATH = re.compile(r"(\.\.?|~\w*)?/(?!/)")
_LIKE_A_URL = re.compile(r"[:@]|^rediss?(\+sentinel)?//", re.IGNORECASE)


def open_store(settings: Settings) -> Store:
    if folder := store_folder(settings):
        return SqliteStore(folder)
    return RedisStore(settings)


def store_folder(settings: Settings) -> Path | None:
    """The folder of a SQLite store, or None for Redis."""
    store = settings.store
    if _REDIS.match(store):
        return None
    if "://" in store or (_LIKE_A_URL.search(store) and not _PLAINLY_A_PATH.match(store)):
        raise InvalidInput(  # without the value, which may hold a password
            "the store must be a folder, or a redis://, rediss://, redis+sentinel:// or "
            "rediss+sentinel:// URL. Start a folder with ./ if its name holds ':' or '@'"
        )
    return Path(store).expanduser().absolute()
