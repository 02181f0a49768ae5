"""The disk cache of compiled kernels, in a folder named by a hash of all their sources.

A compiled kernel contains the kernels that it calls and the constants that it reads. Numba's own
cache checks only the kernel's own file, so after an upgrade it would mix old code with new.
Where the cache cannot be read or written, kernels are compiled in memory.
"""

import hashlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numba
from numba.core import caching

PACKAGE = Path(__file__).parents[2]
SOURCE_FOLDERS = (
    *("core/numeric", "core/data", "core/catalogue", "core/live", "core/model", "core/ranking"),
    *("trainer/data", "trainer/models"),
)
"""The layers that define kernels, and all that those take constants from."""

_PREFIX = "foldin-kernels-"
_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


def enable_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Make a Numba dispatcher load and save its function's machine code here."""
    if cache_folder():
        dispatcher._cache = _Cache(function)


@cache
def cache_folder() -> Path | None:
    """In NUMBA_CACHE_DIR or else beside the code; in the user's cache if that is read-only."""
    name, beside_code = _PREFIX + _sources_hash(), PACKAGE / "__pycache__"
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for root in (Path(numba.config.CACHE_DIR or beside_code), Path(user_cache, "foldin")):
        folder = root / name
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            if root == beside_code:  # the other places may serve several installations
                _remove_earlier_caches(folder)
            return folder
    return None


def _sources_hash() -> str:
    digest = hashlib.sha256()
    for folder in SOURCE_FOLDERS:
        for file in sorted((PACKAGE / folder).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _remove_earlier_caches(current: Path) -> None:
    for folder in current.parent.glob(f"{_PREFIX}*"):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        locator = cls(function, file)
        locator._cache_path = f"{cache_folder()}/{function.__module__}"
        return locator


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes: ClassVar = [_Locator]


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(*_UNUSABLE):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(*_UNUSABLE):
            super().save_overload(signature, compiled)
