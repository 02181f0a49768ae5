"""`foldin recommend`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
lazy from tqdm import tqdm

from foldin.cli import flags
from foldin.cli.table import table
from foldin.core.errors import InvalidInput
lazy from foldin.app import mailing
lazy from foldin.app.schemas.fields import InvalidFields, validated
lazy from foldin.app.schemas.options import PersonalOptions
lazy from foldin.core.data.records import parse_id
lazy from foldin.core.store.opening import open_store


def recommend(
    user_id: Annotated[str | None, typer.Argument(metavar="[USER]", show_default=False)] = None,
    all_users: Annotated[bool, typer.Option("--all", help="Every user's list.")] = False,
    out: Annotated[Path | None, typer.Option(help="For --all: a .csv or .jsonl file.")] = None,
    k: Annotated[int, typer.Option("--k", "-k", help="How many items.")] = 10,
    seen: Annotated[str | None, typer.Option(help="exclude, include or only.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="An item id; repeat it.")] = None,
    where: Annotated[str | None, typer.Option(help='JSON: {"genres": "Comedy"}')] = None,
    boost: Annotated[str | None, typer.Option(help='JSON: [{"where": {…}, "by": 1.5}]')] = None,
    rank_by: Annotated[str | None, typer.Option(help="`rating` for the plain order.")] = None,
    diversity: Annotated[float | None, typer.Option(help="0 to 1.")] = None,
    explore: Annotated[float | None, typer.Option(help="0 to 1.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Give reasons.")] = False,
    fields: Annotated[str | None, typer.Option(help="Attributes to show: title,genres")] = None,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Print one user's list, or write everybody's to a file."""
    if all_users == (user_id is not None) or (out and not all_users):
        raise InvalidInput("give either a USER, or --all with an optional --out FILE")
    if out and out.suffix not in (".csv", ".jsonl"):
        raise InvalidInput("--out must name a .csv or a .jsonl file")
    default_fields = [] if all_users or as_json else ["title"]
    options = _options(
        k=k,
        seen=seen,
        exclude=exclude,
        where=where,
        boost=boost,
        rank_by=rank_by,
        diversity=diversity,
        explore=explore,
        explain=explain,
        fields=[fields] if fields else default_fields,
    )
    settings = flags.existing_store_settings(store)
    with open_store(settings) as opened:
        if not opened.write_count():
            raise InvalidInput("the store is empty: run `foldin import`, or name another --store")
        lists = mailing.Mailing(opened, settings, options)
        if user_id is None:
            _write_all(lists, options, out, out.suffix == ".jsonl" if out else as_json)
        elif as_json:
            typer.echo(mailing.as_json(user_id, lists.of_user(parse_id(user_id))))
        else:
            items = lists.of_user(parse_id(user_id))
            typer.echo(f"{items['strategy']}, by {items['model'] or 'no model yet'}", err=True)
            typer.echo(table([mailing.column_names(options), *mailing.rows_of(items, options)]))


def _options(**values: Any) -> PersonalOptions:
    """Validates the flags as list options, and names the flag in an error."""
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return validated(PersonalOptions.model_validate, given, "options")
    except InvalidFields as error:
        name, message = error.faults[0]
        raise InvalidInput(f"--{name.replace('_', '-')}: {message}") from None


def _write_all(
    lists: mailing.Mailing, options: PersonalOptions, out: Path | None, as_json: bool
) -> None:
    with _output(out) as file, tqdm(lists.of_all_users(), unit=" users", disable=None) as each:
        if as_json:
            mailing.write_json_lines(each, file)
        else:
            mailing.write_csv(each, options, file)


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    """Opens standard output, or a file that gets its name only once it is complete."""
    if path is None:
        yield sys.stdout
        return
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial.is_file():
            partial.unlink()
    typer.echo(f"Wrote {path}.", err=True)
