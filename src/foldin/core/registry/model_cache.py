"""Model files on the local disk, named by checksum, so that workers share one copy in memory."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from foldin.core.errors import StoreUnavailable
from foldin.core.numeric.arrays import Array
from foldin.core.registry.model_file import map_arrays
from foldin.core.settings import Settings
from foldin.core.store.opening import store_folder

_CHUNKS_PER_SYNC = 4
"""How often a download is flushed. Flushing a whole model at once would stall store reads."""


def checksum_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class ModelCache:
    """The folder of downloaded model files for one store."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def arrays(
        self, checksum: str, fetch: Callable[[], Iterable[bytes]], keep: Collection[str]
    ) -> dict[str, Array]:
        """Memory-map the model with this checksum, calling `fetch` if it is missing or damaged.

        A fetch deletes every cached model whose checksum is not in `keep`.
        """
        folder = _cache_folder(self._settings)
        path = folder / f"{checksum}.model"
        try:
            return _map_if_intact(path) or _fetch_once(path, fetch, keep)
        except OSError as error:
            raise StoreUnavailable(
                f"cannot keep models in {folder}: {error.strerror}. "
                "FOLDIN_CACHE_DIR chooses another folder"
            ) from None


def _fetch_once(
    path: Path, fetch: Callable[[], Iterable[bytes]], keep: Collection[str]
) -> dict[str, Array]:
    """Download and map a model under a file lock, so that all workers map the same file."""
    folder = path.parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for entry in folder.glob("*.model"):
            if entry.stem not in keep:
                entry.unlink()
        if arrays := _map_if_intact(path):
            return arrays
        partial = folder / "partial.model"
        with partial.open("wb") as copy:
            for number, chunk in enumerate(fetch(), 1):
                copy.write(chunk)
                if number % _CHUNKS_PER_SYNC == 0:
                    os.fsync(copy.fileno())
        with partial.replace(path).open("rb") as file:
            return map_arrays(file)


def _map_if_intact(path: Path) -> dict[str, Array] | None:
    """Map a model file, or return None if it is missing or fails its checksum."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() == path.stem:
            return map_arrays(file)
    return None


def _cache_folder(settings: Settings) -> Path:
    """The store's own cache folder, so that pruning never removes another store's files."""
    folder = store_folder(settings)
    if folder and not settings.cache_dir:
        return folder / "cache"
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    without_password = settings.store.rpartition("@")[2].partition("?")[0]
    store = f"{folder or without_password} {settings.redis_prefix}"
    root = settings.cache_dir or user_cache / "foldin"
    return root.expanduser() / checksum_of(store.encode())[:16]
