"""`foldin evaluate`."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from foldin.cli import flags
from foldin.core.errors import InvalidInput
lazy from foldin.core.settings import TrainingSettings
lazy from foldin.trainer.data.store_partitions import load_dataset
lazy from foldin.trainer.evaluate.evaluation import Evaluation
lazy from foldin.trainer.evaluate.evaluation import evaluate as run_evaluation
lazy from foldin.trainer.evaluate.report.page import report_page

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
    report: Annotated[
        Path | None,
        typer.Option(dir_okay=False, metavar="FILE.html", help="Also write a page with charts."),
    ] = None,
    solver: flags.SolverFlag = None,
    factors: flags.Factors = None,
    refine: flags.Refine = None,
    epochs: flags.Epochs = None,
    learning_rate: flags.LearningRate = None,
    regularization: flags.Regularization = None,
    picking_factors: flags.PickingFactors = None,
    confidence: flags.Confidence = None,
    min_count: flags.MinCount = None,
    seed: flags.Seed = None,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Measure lists and predictions on held-out records, beside baselines. Publishes nothing."""
    given = dict(locals())

    if report:
        _check_report(report)
    training = TrainingSettings.from_flags(given)
    dataset = load_dataset(flags.existing_store_settings(store))
    evaluation = run_evaluation(dataset, training, split, k)
    if as_json:
        typer.echo(json.dumps({"split": evaluation.split, "k": k, "groups": evaluation.summary()}))
    else:
        typer.echo(_text(evaluation))
    if report:
        _write_report(evaluation, report)


def _check_report(file: Path) -> None:
    """Fails early if the report cannot be written, before the wait for the training."""
    if file.suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(f"--report: {file} must end in .html")
    if not os.access(file.parent, os.W_OK):
        raise InvalidInput(f"--report: {file.parent} is not a folder that you can write to")


def _write_report(evaluation: Evaluation, file: Path) -> None:
    typer.echo("Drawing the report…", err=True)
    page = report_page(evaluation, lead=_holdout_summary(evaluation))
    try:
        file.write_text(page, "utf-8")
    except OSError as error:
        raise InvalidInput(f"--report: cannot write {file}: {error.strerror}") from None
    typer.echo(f"Wrote {file}.", err=True)


def _holdout_summary(evaluation: Evaluation) -> str:
    total = len(evaluation.holdout.dataset.records)
    held_out = total - len(evaluation.holdout.past.records)
    return f"Held out {held_out:,} of {total:,} records: {_SPLITS[evaluation.split]}."


def _text(evaluation: Evaluation) -> str:
    summary, lines = evaluation.summary(), [_holdout_summary(evaluation)]
    tables = {
        f"Lists of {evaluation.k}": ("users", *_COLUMNS),
        "Ratings": ("ratings", "rmse", "mae"),
    }
    for title, (count, *names) in tables.items():
        rows = [
            f"{group:<7}{system:<12}{metrics[count]:>8,}{_figures(metrics, names)}"
            for group, systems in summary.items()
            for system, metrics in systems.items()
            if count in metrics
        ]
        if rows:
            header = f"{title:<19}{count:>8}" + "".join(f"{n:>{_width(n)}}" for n in names)
            lines += ["", header, *rows]
    return "\n".join([*lines, "", "± is the standard error."])


def _figures(metrics: dict[str, float], names: list[str]) -> str:
    """Formats a row's metrics, with their standard errors on a second line."""
    figures, errors = "", ""
    for name in names:
        error = metrics.get(f"{name}_error")
        figures += f"{metrics[name]:>{_width(name)}.4f}"
        errors += ("" if error is None else f"±{error:.4f}").rjust(_width(name))
    return f"{figures}\n{'':<27}{errors}".rstrip()


def _width(name: str) -> int:
    return max(len(name), 7) + 2
