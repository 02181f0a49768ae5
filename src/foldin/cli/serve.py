"""`foldin serve`."""

from typing import Annotated

import typer

from foldin.app.threads import use_one_thread
from foldin.cli import flags
lazy from foldin.app import server
lazy from foldin.core.settings import Settings


def serve(
    host: Annotated[
        str | None, typer.Option(help="127.0.0.1 by default. Any other needs FOLDIN_API_KEY.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="8000 by default.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes; 1 by default.")] = None,
    store: flags.StoreFlag = None,
) -> None:
    """Run the HTTP service."""
    use_one_thread()  # first, since importing the settings loads NumPy
    server.serve(Settings.load(host=host, port=port, workers=workers, store=store))
