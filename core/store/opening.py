"""From `FOLDIN_STORE` to a store. Only the driver that is needed gets imported."""

import re
from pathlib import Path

from core.errors import InvalidInput
from core.settings import Settings
from core.store.base import Store

_URL_SCHEME = re.compile(r"\W*(\w[\w+.-]+):/")


def open_store(settings: Settings) -> Store:
    if folder := store_folder(settings):
        from core.store.sqlite import SqliteStore

        return SqliteStore(folder)

    from core.store.redis import RedisStore

    return RedisStore(settings)


def store_folder(settings: Settings) -> Path | None:
    """The folder of a SQLite store, or None for Redis."""
    url = _URL_SCHEME.match(settings.store)
    if url is None:
        return Path(settings.store).expanduser().absolute()
    if url[1] not in ("redis", "rediss", "redis+sentinel", "rediss+sentinel"):
        raise InvalidInput(
            "the store must be a folder, or a redis://, rediss://, redis+sentinel:// or "
            f"rediss+sentinel:// URL, not a {url[1]}:// URL"
        )
    return None
