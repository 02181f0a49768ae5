"""Importing files: all of them are read and checked before anything is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from core.attributes import Changes
from core.errors import InvalidInput
from core.live.catalogue import Item
from core.settings import Settings
from core.store.base import Store
from core.store.registry import Registry
from trainer.files import storing
from trainer.files.attribute_file import read_attributes
from trainer.files.backup import read_backup
from trainer.files.batch import Batch
from trainer.files.options import ReadOptions
from trainer.files.record_file import count_records, read_records
from trainer.files.report import FileReport, ImportReport
from trainer.sources.shares import recount


@dataclass
class Contents:
    """What some files hold, checked and ready to be stored."""

    reports: list[FileReport] = field(default_factory=list)
    catalogue: list[Item] = field(default_factory=list)
    """An export's items, whole."""
    batch: Batch | None = None
    items: Mapping[str, Changes] = field(default_factory=dict)
    users: Mapping[str, Changes] = field(default_factory=dict)


def import_files(
    store: Store,
    settings: Settings,
    file: Path | None = None,
    *,
    items: Path | None = None,
    users: Path | None = None,
    options: ReadOptions | None = None,
) -> ImportReport:
    """Load any of a file of records and files of attributes, or else an exported folder."""
    contents = read_files(settings, file, items, users, options or ReadOptions())
    return store_contents(store, settings, contents)


def read_files(
    settings: Settings,
    file: Path | None,
    items: Path | None,
    users: Path | None,
    options: ReadOptions,
) -> Contents:
    if not (file or items or users):
        raise InvalidInput("give a FILE of ratings or events, --items FILE or --users FILE")
    if file and file.is_dir():
        if items or users or options != ReadOptions():
            raise InvalidInput(f"{file} is a folder: an export is restored with no other options")
        return _read_export(file)
    if options.type and not file:
        raise InvalidInput("--type needs a FILE of events")
    if options.columns and items and users and not file:
        raise InvalidInput("--columns describes one file: import --items and --users one at a time")
    contents = Contents()
    if file:
        contents.batch, report = read_records(file, options, settings)
        contents.reports.append(report)
        options = replace(options, columns=None)
    if items:
        contents.items, report = read_attributes(items, "item_id", options)
        contents.reports.append(report)
    if users:
        contents.users, report = read_attributes(users, "user_id", options)
        contents.reports.append(report)
    return contents


def store_contents(store: Store, settings: Settings, contents: Contents) -> ImportReport:
    """Takes the records out of `contents`, so that their memory is free for the recount."""
    pa.default_memory_pool().release_unused()  # Arrow would keep what the files' text took
    ledger = storing.open_ledger(store, settings)
    has_records = contents.batch is not None
    may_be_served = Registry(store, settings).state().active is not None
    changed = storing.restore_items(ledger, contents.catalogue, paced=may_be_served)
    added, full = storing.store_records(ledger, contents.batch) if contents.batch else (0, [])
    contents.batch = None
    changed += storing.store_item_attributes(ledger, contents.items, paced=may_be_served)
    changed += storing.store_user_attributes(ledger, contents.users)
    del ledger  # the recount reads a catalogue of its own
    if has_records:  # also when nothing changed: an earlier run may have ended just before this
        recount(store, settings)
    return ImportReport(contents.reports, changed=changed + added > 0, full_users=full)


def _read_export(folder: Path) -> Contents:
    catalogue, users, batch = read_backup(folder)
    report = count_records(batch, FileReport(str(folder), "an export"))
    report.items, report.users = len(catalogue), len({*batch.user_ids, *users})
    return Contents([report], catalogue, batch, users=users)
