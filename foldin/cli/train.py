"""`foldin train`."""

import json
import time
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from core.counting import describe_counts
from foldin.cli.models import JsonOption, StoreOption

if TYPE_CHECKING:
    from core.settings import EngineSettings, Settings, TrainingSettings

_RETRY_SECONDS = 30

SolverOption = Annotated[str | None, typer.Option(help="SGD's inner step: auto, numpy or numba.")]
Factors = Annotated[int | None, typer.Option(help="Of the rating head.")]
Refine = Annotated[int | None, typer.Option(help="Bayesian sweeps after SGD; 0 keeps SGD's fit.")]
Epochs = Annotated[int | None, typer.Option(help="The most that SGD may take.")]
LearningRate = Annotated[float | None, typer.Option(help="Of SGD's first epoch.")]
Regularization = Annotated[float | None, typer.Option(help="SGD's λ.")]
PickingFactors = Annotated[int | None, typer.Option(help="Of the picking head.")]
Confidence = Annotated[float | None, typer.Option(help="How much a pick outweighs no pick.")]
MinCount = Annotated[int | None, typer.Option(help="Items with fewer picks count as new.")]
Seed = Annotated[int | None, typer.Option(help="The same records and seed give the same model.")]
Engine = Annotated[str | None, typer.Option(help="Where to train: local or spark.")]
Master = Annotated[str | None, typer.Option(help="Spark's, such as spark://HOST:7077.")]
Parquet = Annotated[str | None, typer.Option(help="Train on these records, not on the store's.")]
Partitions = Annotated[int | None, typer.Option(help="On Spark; by default one for each core.")]


class _Job(NamedTuple):
    settings: "Settings"
    training: "TrainingSettings"
    engine: "EngineSettings"


def train(
    every: Annotated[
        str | None, typer.Option(help="Keep running, and retrain on new data: 15m, 6h, 1d.")
    ] = None,
    solver: SolverOption = None,
    factors: Factors = None,
    refine: Refine = None,
    epochs: Epochs = None,
    learning_rate: LearningRate = None,
    regularization: Regularization = None,
    picking_factors: PickingFactors = None,
    confidence: Confidence = None,
    min_count: MinCount = None,
    seed: Seed = None,
    engine: Engine = None,
    master: Master = None,
    parquet: Parquet = None,
    partitions: Partitions = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a model to the store's records, and publish it. The defaults suit any data."""
    flags = dict(locals())
    from core.settings import EngineSettings, Settings, TrainingSettings
    from trainer.engine import check_engine

    job = _Job(
        Settings.load(store=store),
        TrainingSettings.from_flags(flags),
        EngineSettings.from_flags(flags),
    )
    check_engine(job.engine, job.training)
    if every is None:
        _train_once(job, as_json)
    else:
        _keep_training(job, every, as_json)


def _train_once(job: _Job, as_json: bool, *, if_due: bool = False) -> None:
    from core.store.opening import open_store
    from core.store.registry import Registry
    from trainer.engine import open_source
    from trainer.training import is_due, train

    settings, training, engine = job
    with open_store(settings) as store:
        if if_due and not is_due(store, settings, training):
            return
        with open_source(store, settings, engine) as source:
            version = train(store, settings, training, source)
        active = Registry(store, settings).state().active
    name, info = version.name, version.info
    if as_json:
        outcome = {"version": name, "serving": active, "held_back": version.held_back}
        typer.echo(json.dumps(outcome | info))
        return

    counts = describe_counts(info["records"], info["users"], info["items"])
    typer.echo(f"Trained {name} on {counts}, in {info['seconds']:g} s.")
    metrics = info["metrics"]
    if "ndcg" in metrics:
        typer.echo(
            "  lists    NDCG@10 {ndcg:.4f}; popularity gets {baseline_ndcg:.4f}".format(**metrics)
        )
    if "rmse" in metrics:
        typer.echo(
            "  ratings  RMSE {rmse:.4f}; biases alone get {baseline_rmse:.4f}".format(**metrics)
        )
    if version.held_back:
        typer.echo(
            f"It is held back: {version.held_back}. `foldin activate {name}` overrides that."
        )
    elif active == name:
        typer.echo("It is now the active version.")
    else:
        typer.echo(f"{active} stays active, as chosen. `foldin activate latest` switches.")


def _keep_training(job: _Job, period: str, as_json: bool) -> None:
    from core.durations import parse_duration
    from core.errors import DamagedModel, StoreUnavailable
    from trainer.spark import ClusterFailed
    from trainer.training import NothingToLearn

    seconds = parse_duration(period).total_seconds()
    while True:
        next_turn = time.monotonic() + seconds
        try:
            _train_once(job, as_json, if_due=not job.engine.parquet)
        except (NothingToLearn, StoreUnavailable, DamagedModel, ClusterFailed) as error:
            pause = min(seconds, _RETRY_SECONDS)
            typer.echo(f"foldin: {error}. Trying again in {pause:g} s.", err=True)
            next_turn = time.monotonic() + pause
        time.sleep(max(next_turn - time.monotonic(), 0))
