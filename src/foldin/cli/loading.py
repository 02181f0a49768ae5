"""Runs an import: `io` reads and stores the files, and the trainer recounts popularity."""

from pathlib import Path

from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.io.importer import Contents, read_files, store_contents
from foldin.io.options import ReadOptions
from foldin.io.report import ImportReport
from foldin.trainer.data.store_source import recount


def import_files(
    store: Store,
    settings: Settings,
    file: Path | None = None,
    *,
    items: Path | None = None,
    users: Path | None = None,
    options: ReadOptions | None = None,
) -> ImportReport:
    """Imports a file of records, files of attributes, or an exported folder."""
    contents = read_files(settings, file, items, users, options or ReadOptions())
    return load_contents(store, settings, contents)


def load_contents(store: Store, settings: Settings, contents: Contents) -> ImportReport:
    """Store what was read, and count popularity again if it has records."""
    has_records = contents.batch is not None
    report = store_contents(store, settings, contents)
    if has_records:  # also when nothing changed: an earlier run may have ended just before this
        recount(store, settings)
    return report
