"""`foldin demo`."""

import json
import os
import signal
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from foldin.core.errors import InvalidInput
lazy from foldin.app.server import serve
lazy from foldin.cli.loading import import_files
lazy from foldin.core.settings import Settings, TrainingSettings
lazy from foldin.core.store.opening import open_store
lazy from foldin.sample import films_of, write_sample
lazy from foldin.trainer.pipeline import train

HOST = "127.0.0.1"


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 8000,
) -> None:
    """Serve synthetic sample data from a temporary store."""
    _check_free(port)
    for name in list(os.environ):  # the user's store, key and tuning are for their own data
        if name.upper().startswith("FOLDIN_"):
            del os.environ[name]
    for stop in (signal.SIGTERM, signal.SIGHUP):  # by default these would leave the folder behind
        signal.signal(stop, lambda *_: sys.exit())

    with TemporaryDirectory(prefix="foldin-demo-") as folder:
        settings = Settings(store=str(Path(folder, "store")), host=HOST, port=port)
        typer.echo("Generating synthetic films and ratings…", err=True)
        sample = write_sample(Path(folder))
        with open_store(settings) as store:
            import_files(store, settings, sample.ratings, items=sample.items)
            typer.echo("Training. The first run also compiles, which takes a while…", err=True)
            train(store, settings, TrainingSettings())
        typer.echo(_tour(f"http://{HOST}:{port}", cartoons=films_of("Animation", 3)))
        serve(settings)


def _check_free(port: int) -> None:
    """Fails early if the port is taken, before the wait for the training."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InvalidInput(
            f"cannot serve on port {port}: {reason}. --port chooses another"
        ) from None


def _tour(url: str, cartoons: list[str]) -> str:
    """The text that suggests what to try."""
    ratings = [json.dumps({"user_id": "ada", "item_id": film, "rating": 5}) for film in cartoons]
    body = ",\n    ".join(ratings)
    shown = "k=5&fields=title&fields=genres"
    return f"""
The films and people here are synthetic. When the log says "ready", open the console:
  {url}/console

Or try this in another terminal.

Ada is new, so she gets what is popular:
  curl '{url}/v1/users/ada/recommendations?{shown}'

She loves three animated films:
  curl '{url}/v1/ratings' -H 'Content-Type: application/json' -d '[
    {body}]'

Her very next list has learned that:
  curl '{url}/v1/users/ada/recommendations?{shown}'

Films like one of hers:
  curl '{url}/v1/items/{cartoons[-1]}/similar?{shown}'

Every route is at {url}/docs. Ctrl-C stops the demo and deletes its data.
"""
