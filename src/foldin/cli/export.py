"""`foldin export`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from foldin.cli import flags
from foldin.core.errors import InvalidInput
lazy from foldin.core.store.opening import open_store
lazy from foldin.io.exporter import export_store


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Write all records and the factors to a folder. `foldin import DIR` restores the records."""
    settings = flags.existing_store_settings(store)
    with open_store(settings) as opened:
        if not opened.write_count():  # the wrong store must not pass for a good backup
            raise InvalidInput("the store is empty: name another --store")
        report = export_store(opened, settings, folder)
    typer.echo(json.dumps(asdict(report)) if as_json else str(report))
