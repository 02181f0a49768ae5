"""`foldin models`, `foldin rollback` and `foldin activate`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

import typer
lazy import msgspec

from foldin.cli import flags
from foldin.cli.table import table
lazy from foldin.client.replies import ClickThrough
lazy from foldin.core.data.records import format_time
lazy from foldin.core.registry.click_through import click_through
lazy from foldin.core.registry.registry import ModelState, Registry, Version
lazy from foldin.core.store.opening import open_store


def models(store: flags.StoreFlag = None, as_json: flags.Json = False) -> None:
    """List the model versions, their quality and click-through, and which of them serve."""
    with _registry(store) as registry:
        state, counts = registry.state(), registry.store.read_counts()
    served = {each.name: click_through(counts, each.name, "users") for each in state.versions}
    if as_json:
        typer.echo(_json(state, served))
    elif state.versions:
        typer.echo(
            "\n".join([_table(state, served), "", *_hold_back_reasons(state), _summary(state)])
        )
    else:
        typer.echo("There is no model yet: run `foldin train`.")


def rollback(
    version: Annotated[str | None, typer.Argument(help="By default, the one before.")] = None,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Go back to an earlier version, and stay on it until `foldin activate latest`."""
    with _registry(store) as registry:
        state = registry.rollback(version)
    typer.echo(_json(state) if as_json else _summary(state))


def activate(
    version: Annotated[str, typer.Argument(help="A version, or `latest` to follow training.")],
    share: Annotated[
        float | None, typer.Option(help="Serve it to only this share of the users, such as 0.1.")
    ] = None,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Serve a version to all users, or to a share of them."""
    with _registry(store) as registry:
        state = registry.activate(version, share)
    typer.echo(_json(state) if as_json else _summary(state))


@contextmanager
def _registry(store: str | None) -> Iterator[Registry]:
    settings = flags.existing_store_settings(store)
    with open_store(settings) as opened:
        yield Registry(opened, settings)


def _json(state: ModelState, served: dict[str, ClickThrough] | None = None) -> str:
    document = msgspec.to_builtins(state)
    document["canary"] = state.canary and state.canary._asdict()
    for version in document["versions"]:
        version["created_at"] = format_time(version["created_at"])
        if served:
            version["click_through"] = served[version["name"]]
    return json.dumps(document)


def _summary(state: ModelState) -> str:
    if state.active is None:
        return "No version is serving."
    if state.canary:
        return (
            f"{state.canary.version} serves {_percent(state.canary.share)} of the users and "
            f"{state.active} the rest, until the next `foldin activate`."
        )
    if state.pinned:
        return f"{state.active} is serving, and stays until `foldin activate latest`."
    return f"{state.active} is serving, until a newer version is trained."


def _hold_back_reasons(state: ModelState) -> list[str]:
    return [f"{v.name} was held back: {v.held_back}" for v in state.versions if v.held_back]


def _table(state: ModelState, served: dict[str, ClickThrough]) -> str:
    rows = [
        _row(each, state) | _click_through_cells(served[each.name])
        for each in reversed(state.versions)
    ]
    return table([rows[0].keys(), *(row.values() for row in rows)])


def _row(version: Version, state: ModelState) -> dict[str, str]:
    info, metrics = version.info, version.info.get("metrics", {})
    return {
        "version": version.name,
        "status": _status(version, state),
        "created (UTC)": f"{datetime.fromtimestamp(version.created_at / 1e6, UTC):%Y-%m-%d %H:%M}",
        "size": f"{version.size / 1e6:,.1f} MB",
        **{name: _number(info.get(name), ",") for name in ("users", "items", "records")},
        "rmse (baseline)": _beside_baseline(metrics, "rmse"),
        "ndcg (baseline)": _beside_baseline(metrics, "ndcg"),
    }


def _click_through_cells(served: ClickThrough) -> dict[str, str]:
    rate = "{rate:.3f} ({low:.3f} to {high:.3f})".format(**served) if served["lists"] else "-"
    return {"lists": f"{served['lists']:,}", "picks a list (95%)": rate}


def _status(version: Version, state: ModelState) -> str:
    if version.name == state.active:
        return "serving"
    if state.canary and version.name == state.canary.version:
        return f"canary {_percent(state.canary.share)}"
    return "held back" if version.held_back else ""


def _beside_baseline(metrics: dict[str, Any], name: str) -> str:
    own, baseline = _number(metrics.get(name), ".4f"), metrics.get(f"baseline_{name}")
    return own if baseline is None else f"{own} ({baseline:.4f})"


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
