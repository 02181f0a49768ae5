"""The `foldin` command. Subcommands import lazily, so each loads only what it uses."""

import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from foldin.cli import demo, evaluate, export, importing, models, recommend, serve, train, tune
from foldin.core.errors import FoldinError

cli = typer.Typer(
    help="Recommendations that learn from a rating before the next request.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
cli.command()(demo.demo)
cli.command("import")(importing.import_)
cli.command()(train.train)
cli.command()(serve.serve)
cli.command()(recommend.recommend)
cli.command()(evaluate.evaluate)
cli.command()(tune.tune)
cli.command()(models.models)
cli.command()(models.rollback)
cli.command()(models.activate)
cli.command()(export.export)


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"foldin {version('foldin')}")
        raise typer.Exit


@cli.callback()
def _global_options(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        cli(prog_name="foldin")
    except FoldinError as error:
        sys.exit(f"foldin: {error}")
