"""`foldin tune`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from foldin.cli.models import JsonOption, StoreOption
from foldin.cli.train import Seed

if TYPE_CHECKING:
    from trainer.evaluation.tune import Trial


def tune(
    budget: Annotated[str, typer.Option(help="How long to search: 90s, 10m, 1h.")] = "5m",
    seed: Seed = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search for training settings that suit your data better. Publishes nothing."""
    from core.durations import parse_duration
    from core.settings import Settings, TrainingSettings
    from trainer.dataset import load_dataset
    from trainer.evaluation.tune import tune

    def report(trial: "Trial") -> None:
        typer.echo(f"{_figures(trial)}  {_flags(trial)}", err=True)

    seconds, training = parse_duration(budget).total_seconds(), TrainingSettings.load(seed=seed)
    trials, start, best = tune(load_dataset(Settings.load(store=store)), training, seconds, report)
    if as_json:
        typer.echo(json.dumps({"trials": trials, "start": start._asdict(), "best": best._asdict()}))
    elif best is start:
        typer.echo(f"None of {trials} trials beat your settings ({_figures(start)}). Keep them:")
        typer.echo("foldin train")
    else:
        typer.echo(f"The best of {trials} trials gets {_figures(best)} on other users.")
        typer.echo(f"Your settings get {_figures(start)}.")
        typer.echo(f"foldin train {_flags(best)}")


def _figures(trial: "Trial") -> str:
    names = [name for name in ("ndcg", "rmse") if name in trial.metrics]
    return ", ".join(f"{name.upper()} {trial.metrics[name]:.4f}" for name in names)


def _flags(trial: "Trial") -> str:
    return " ".join(f"--{name.replace('_', '-')} {value:g}" for name, value in trial.choice.items())
