"""`foldin train`."""

import json
import time
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from foldin.cli import flags
from foldin.core.errors import InvalidInput
from foldin.core.plurals import describe_counts

if TYPE_CHECKING:
    from foldin.core.settings import EngineSettings, Settings, TrainingSettings

_RETRY_SECONDS = 30

Engine = Annotated[str | None, typer.Option(help="Where to train: local or spark.")]
Master = Annotated[str | None, typer.Option(help="Spark's, such as spark://HOST:7077.")]
Parquet = Annotated[str | None, typer.Option(help="Train on these records, not on the store's.")]
Partitions = Annotated[int | None, typer.Option(help="On Spark; by default one for each core.")]


class _Job(NamedTuple):
    settings: Settings
    training: TrainingSettings
    engine: EngineSettings


def train(
    every: Annotated[
        str | None, typer.Option(help="Keep running, and retrain on new data: 15m, 6h, 1d.")
    ] = None,
    solver: flags.Solver = None,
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
    store: flags.Store = None,
    as_json: flags.Json = False,
) -> None:
    """Fit a model to the store's records, and publish it. The defaults suit any data."""
    given = dict(locals())
    from foldin.core.settings import EngineSettings, Settings, TrainingSettings
    from foldin.trainer.engine import check_engine

    job = _Job(
        Settings.load(store=store),
        TrainingSettings.from_flags(given),
        EngineSettings.from_flags(given),
    )
    check_engine(job.engine, job.training)
    if every is None:
        _train_once(job, as_json)
    elif job.engine.parquet:
        raise InvalidInput("--every cannot tell when --parquet changes: train after each new file")
    else:
        _keep_training(job, flags.seconds_of("--every", every), as_json)


def _train_once(job: _Job, as_json: bool, *, if_due: bool = False) -> None:
    from foldin.core.registry.registry import Registry
    from foldin.core.store.opening import open_store
    from foldin.io.parquet_records import ParquetRecords
    from foldin.trainer.engine import open_source
    from foldin.trainer.pipeline import is_due, train

    settings, training, engine = job
    with open_store(settings) as store:
        if if_due and not is_due(store, settings, training):
            return
        files = ParquetRecords(engine.parquet, settings.types) if engine.parquet else None
        with open_source(store, settings, engine, files) as source:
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


def _keep_training(job: _Job, seconds: float, as_json: bool) -> None:
    from foldin.core.errors import DamagedModel, StoreUnavailable
    from foldin.trainer.pipeline import NothingToLearn
    from foldin.trainer.spark import ClusterFailed

    while True:
        next_turn = time.monotonic() + seconds
        try:
            _train_once(job, as_json, if_due=True)
        except (NothingToLearn, StoreUnavailable, DamagedModel, ClusterFailed) as error:
            pause = min(seconds, _RETRY_SECONDS)
            typer.echo(f"foldin: {error}. Trying again in {pause:g} s.", err=True)
            next_turn = time.monotonic() + pause
        time.sleep(max(next_turn - time.monotonic(), 0))
