"""`foldin tune`."""

import json
from typing import Annotated

import typer

from foldin.cli import flags
lazy from foldin.core.settings import TrainingSettings
lazy from foldin.trainer.data.store_partitions import load_dataset
lazy from foldin.trainer.evaluate.tune import Trial
lazy from foldin.trainer.evaluate.tune import tune as search_settings


def tune(
    budget: Annotated[str, typer.Option(help="How long to search: 90s, 10m, 1h.")] = "5m",
    seed: flags.Seed = None,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Search for training settings that suit your data better. Publishes nothing."""

    def report(trial: Trial) -> None:
        typer.echo(f"{_figures(trial)}  {_as_flags(trial)}", err=True)

    seconds, training = flags.parse_seconds("--budget", budget), TrainingSettings.load(seed=seed)
    dataset = load_dataset(flags.existing_store_settings(store))
    trials, start, best = search_settings(dataset, training, seconds, report)
    if as_json:
        typer.echo(json.dumps({"trials": trials, "start": start._asdict(), "best": best._asdict()}))
    elif best is start:
        typer.echo(f"None of {trials} trials beat your settings ({_figures(start)}). Keep them:")
        typer.echo("foldin train")
    else:
        typer.echo(f"The best of {trials} trials gets {_figures(best)} on other users.")
        typer.echo(f"Your settings get {_figures(start)}.")
        typer.echo(f"foldin train {_as_flags(best)}")


def _figures(trial: Trial) -> str:
    names = [name for name in ("ndcg", "rmse") if name in trial.metrics]
    return ", ".join(f"{name.upper()} {trial.metrics[name]:.4f}" for name in names)


def _as_flags(trial: Trial) -> str:
    return " ".join(f"--{name.replace('_', '-')} {value:g}" for name, value in trial.choice.items())
