"""The temporary folder that holds the metrics files of one `foldin serve`.

Each of its processes holds a shared lock on the folder, which the kernel frees however they end.
So the next start can tell the folder of a killed service from that of a running one.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

_PREFIX = "foldin-metrics-"
_MARKER = "locked"
"""Made once the lock is held, so that a folder that is just being set up is never removed."""


@contextmanager
def metrics_folder() -> Iterator[str]:
    """Makes a folder, and removes those that killed services left.

    It is in memory where possible: a write to a mapped file on a full disk kills the worker.
    """
    in_memory = "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK)
    parent = Path("/dev/shm" if in_memory else gettempdir())
    for other in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            _remove_if_abandoned(other)
    with TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder:
        lock = hold(folder)
        try:
            Path(folder, _MARKER).touch()
            yield folder
        finally:
            os.close(lock)


def hold(folder: str) -> int:
    """Marks the folder as in use, until the returned descriptor is closed or the process ends."""
    lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    fcntl.flock(lock, fcntl.LOCK_SH)
    return lock


def _remove_if_abandoned(folder: Path) -> None:
    if (folder / _MARKER).exists():
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
        finally:
            os.close(lock)
