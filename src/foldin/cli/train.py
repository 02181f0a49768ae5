"""`foldin train`."""

import json
import time
from typing import Annotated

import typer

from foldin.cli import flags
from foldin.core.errors import DamagedModel, InvalidInput, StoreUnavailable
from foldin.core.plurals import describe_counts
lazy from foldin.core.registry.registry import Registry
lazy from foldin.core.settings import EngineSettings, Settings, TrainingSettings
lazy from foldin.core.store.opening import open_store
lazy from foldin.io.parquet_records import ParquetRecords
lazy from foldin.trainer import pipeline
lazy from foldin.trainer.engine import check_engine, open_source
lazy from foldin.trainer.spark import ClusterFailed

_RETRY_SECONDS = 30

Engine = Annotated[str | None, typer.Option(help="Where to train: local or spark.")]
Master = Annotated[str | None, typer.Option(help="Spark's, such as spark://HOST:7077.")]
Parquet = Annotated[str | None, typer.Option(help="Train on these records, not on the store's.")]
Partitions = Annotated[int | None, typer.Option(help="On Spark; by default one for each core.")]


# Not a NamedTuple, which would evaluate its annotations and so load pydantic for `--help`.
type _Job = tuple[Settings, TrainingSettings, EngineSettings]


def train(
    every: Annotated[
        str | None, typer.Option(help="Keep running, and retrain on new data: 15m, 6h, 1d.")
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
    engine: Engine = None,
    master: Master = None,
    parquet: Parquet = None,
    partitions: Partitions = None,
    store: flags.StoreFlag = None,
    as_json: flags.Json = False,
) -> None:
    """Fit a model to the store's records, and publish it. The defaults suit any data."""
    given = dict(locals())

    settings = Settings.load(store=store)
    training, engine_settings = TrainingSettings.from_flags(given), EngineSettings.from_flags(given)
    check_engine(engine_settings, training)
    job = (settings, training, engine_settings)
    if every is None:
        _train_once(job, as_json)
    elif engine_settings.parquet:
        raise InvalidInput("--every cannot tell when --parquet changes: train after each new file")
    else:
        _keep_training(job, flags.parse_seconds("--every", every), as_json)


def _train_once(job: _Job, as_json: bool, *, if_due: bool = False) -> None:
    settings, training, engine = job
    with open_store(settings) as store:
        if if_due and not pipeline.is_due(store, settings, training):
            return
        place, scale = engine.parquet, settings.rating_scale
        files = ParquetRecords(place, settings.types, scale) if place else None
        with open_source(store, settings, engine, files) as source:
            version = pipeline.train(store, settings, training, source)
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


def _keep_training(job: _Job, seconds: float, as_json: bool) -> None:
    while True:
        next_run = time.monotonic() + seconds
        try:
            _train_once(job, as_json, if_due=True)
        except (pipeline.NothingToLearn, StoreUnavailable, DamagedModel, ClusterFailed) as error:
            pause = min(seconds, _RETRY_SECONDS)
            typer.echo(f"foldin: {error}. Trying again in {pause:g} s.", err=True)
            next_run = time.monotonic() + pause
        time.sleep(max(next_run - time.monotonic(), 0))
