"""`foldin import`."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from foldin.cli import flags
lazy from foldin.cli.loading import load_contents
lazy from foldin.core.settings import Settings
lazy from foldin.core.store.opening import open_store
lazy from foldin.io.importer import read_files
lazy from foldin.io.options import ReadOptions
lazy from foldin.io.report import ImportReport


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pauses the collector, which would spend a tenth of an import walking lists of ids."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(help="Ratings or events, or a folder that `foldin export` wrote."),
    ] = None,
    items: Annotated[Path | None, _option("FILE", "Items' attributes.")] = None,
    users: Annotated[Path | None, _option("FILE", "Users' attributes.")] = None,
    columns: Annotated[
        str | None,
        _option(
            "ROLES",
            "Which column is which: user_id=Customer,item_id=SKU, or every column in order: "
            "user_id,item_id,-,rating. The others are timestamp, type, value and event_id.",
        ),
    ] = None,
    type: Annotated[
        str | None, _option("NAME", "Every row's type, such as purchase or rating.")
    ] = None,
    date_format: Annotated[
        str | None,
        _option("FORMAT", "day-first, month-first, unix, excel, or a pattern such as %d.%m.%Y."),
    ] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark: '.' or ','.")] = None,
    separator: Annotated[str | None, _option("TEXT", "Such as ';', tab or space.")] = None,
    no_quotes: Annotated[
        bool, typer.Option("--no-quotes", help="Quotation marks are part of the text.")
    ] = False,
    encoding: Annotated[str | None, _option("NAME", "Such as cp1251 or shift_jis.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None,
    unrated: Annotated[
        str | None, _option("NUMBER", "The rating that means not rated, such as 0; or none.")
    ] = None,
    lists: Annotated[
        str | None, _option("NAMES", "The attributes in which A|B is a list; - for none.")
    ] = None,
    repeats: Annotated[
        str | None, _option("add|skip", "What to do with untimed events that equal stored ones.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Count bad rows and go on.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the files are understood; store nothing.")
    ] = False,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Load ratings or events, and attributes; or restore an export."""
    settings = Settings.load(store=store)
    options = ReadOptions(
        columns=columns,
        type=type,
        separator=separator,
        no_quotes=no_quotes,
        encoding=encoding,
        sheet=sheet,
        decimal=decimal,
        date_format=date_format,
        unrated=unrated,
        lists=lists,
        repeats=repeats,
        skip_bad_rows=skip_bad_rows,
    )
    with _no_garbage_collection():
        contents = read_files(settings, file, items, users, options)
        if dry_run:
            report = ImportReport(contents.reports, dry_run=True)
        else:
            with open_store(settings) as opened:
                report = load_contents(opened, settings, contents)
    typer.echo(json.dumps(asdict(report)) if as_json else str(report))
    if report.full_users and not skip_bad_rows:
        raise typer.Exit(1)
