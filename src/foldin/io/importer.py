"""Importing files: all of them are read and checked before anything is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from foldin.core.catalogue.item import Item
from foldin.core.data.attributes import Changes
from foldin.core.data.record_batch import RecordBatch
from foldin.core.errors import InvalidInput
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.io import storing
from foldin.io.attribute_file import read_attributes
from foldin.io.backup import read_backup
from foldin.io.options import ReadOptions
from foldin.io.record_file import count_records, read_records
from foldin.io.repeats import refuse_unclear_repeats
from foldin.io.report import FileReport, ImportReport


@dataclass
class Contents:
    """What some files hold, checked and ready to be stored."""

    reports: list[FileReport] = field(default_factory=list)
    catalogue: list[Item] = field(default_factory=list)
    """An export's items, with when each was first seen and whether it is deleted."""
    batch: RecordBatch | None = None
    repeats: str | None = None
    """What `--repeats` says of untimed events that equal stored ones."""
    items: Mapping[str, Changes] = field(default_factory=dict)
    users: Mapping[str, Changes] = field(default_factory=dict)


def read_files(
    settings: Settings,
    file: Path | None,
    items: Path | None,
    users: Path | None,
    options: ReadOptions,
) -> Contents:
    """Read and validate the files of one import, without touching the store."""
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
    if options.repeats not in (None, "add", "skip"):
        raise InvalidInput("--repeats must be add or skip")
    contents = Contents(repeats=options.repeats)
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
    """Write the contents to the store.

    It drops the records from `contents`, to free their memory for the recount of popularity.
    """
    pa.default_memory_pool().release_unused()  # Arrow would keep what the files' text took
    if contents.batch and not contents.repeats:
        refuse_unclear_repeats(store, contents.batch)
    writer = storing.open_writer(store, settings)
    may_be_served = Registry(store, settings).state().active is not None
    changed = storing.restore_items(writer, contents.catalogue, throttled=may_be_served)
    added, already, full = (
        storing.store_records(writer, contents.batch, all_new=contents.repeats == "add")
        if contents.batch
        else (0, 0, [])
    )
    contents.batch = None
    changed += storing.store_item_attributes(writer, contents.items, throttled=may_be_served)
    changed += storing.store_user_attributes(writer, contents.users)
    return ImportReport(
        contents.reports,
        changed=changed + added > 0,
        full_users=full,
        already_stored=already,
        deleted_users=len(writer.deleted_users),
    )


def _read_export(folder: Path) -> Contents:
    catalogue, users, batch = read_backup(folder)
    report = count_records(batch, FileReport(str(folder), "an export"))
    report.items = sum(not item.deleted for item in catalogue)
    report.users = len({*batch.user_ids, *users})
    return Contents([report], catalogue, batch, repeats="skip", users=users)
