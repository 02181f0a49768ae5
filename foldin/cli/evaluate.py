"""`foldin evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from foldin.cli import train as flags
from foldin.cli.models import JsonOption, StoreOption

if TYPE_CHECKING:
    from trainer.evaluation.evaluate import Evaluation

_SPLITS = {
    "time": "the newest records, replayed one by one",
    "user": "the last fifth of users' histories",
    "random": "a random fifth of users' histories",
}
_COLUMNS = ("ndcg", "hit_rate", "precision", "recall", "serendipity", "diversity", "coverage")


def evaluate(
    split: Annotated[
        Literal["time", "user", "random"] | None,
        typer.Option(help="What to hold out. By default time, or user if records have no time."),
    ] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1, max=1000, help="The lists' length.")] = 10,
    solver: flags.SolverOption = None,
    factors: flags.Factors = None,
    refine: flags.Refine = None,
    epochs: flags.Epochs = None,
    learning_rate: flags.LearningRate = None,
    regularization: flags.Regularization = None,
    picking_factors: flags.PickingFactors = None,
    confidence: flags.Confidence = None,
    min_count: flags.MinCount = None,
    seed: flags.Seed = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure lists and predictions on held-out records, beside baselines. Publishes nothing."""
    given = dict(locals())
    from core.settings import Settings, TrainingSettings
    from trainer.dataset import load_dataset
    from trainer.evaluation.evaluate import evaluate

    training = TrainingSettings.from_flags(given)
    evaluation = evaluate(load_dataset(Settings.load(store=store)), training, split, k)
    if as_json:
        typer.echo(json.dumps({"split": evaluation.split, "k": k, "groups": evaluation.summary()}))
    else:
        typer.echo(_text(evaluation))


def _text(evaluation: "Evaluation") -> str:
    holdout, summary = evaluation.holdout, evaluation.summary()
    total = len(holdout.dataset.records)
    held = total - len(holdout.past.records)
    lines = [f"Held out {held:,} of {total:,} records: {_SPLITS[evaluation.split]}."]
    tables = {
        f"Lists of {evaluation.k}": ("users", *_COLUMNS),
        "Ratings": ("ratings", "rmse", "mae"),
    }
    for title, (count, *names) in tables.items():
        rows = [
            f"{group:<7}{system:<12}{metrics[count]:>8,}"
            + "".join(f"{metrics[name]:>{_width(name)}.4f}" for name in names)
            for group, systems in summary.items()
            for system, metrics in systems.items()
            if count in metrics
        ]
        if rows:
            header = f"{title:<19}{count:>8}" + "".join(f"{n:>{_width(n)}}" for n in names)
            lines += ["", header, *rows]
    return "\n".join(lines)


def _width(name: str) -> int:
    return max(len(name), 6) + 2
