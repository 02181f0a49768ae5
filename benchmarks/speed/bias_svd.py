"""BiasSVD beside myFM, on Jester with a random fifth held out.

myFM has 24 factors, and stops at the 50 samples that it needs for an RMSE of 3.98. It is still
gaining then, so no idle sample counts against it. It has one core, as it has no threads. It runs
once, since it takes minutes, and only its sampling is timed.

foldin has every core. Its time is that of the shortest whole fit, users' vectors included, that
reaches myFM's RMSE: the head with more and more Bayesian sweeps, and last the whole default model,
which also learns a calibration.
"""

import math
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np

from benchmarks import score
from benchmarks.quality import datasets
from benchmarks.quality.rating_peers import MyFm
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report, Skipped
from benchmarks.speed.rounds import seconds_of
from benchmarks.studies.data import by_user, dataset_of
from foldin.core.data.interests import touched_items
from foldin.core.model.bias_svd import BiasSvd
from foldin.core.model.content import Content
from foldin.core.numeric.arrays import Floats
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import Dataset
from foldin.trainer.data.sweep import from_interests, with_one_blas_thread
from foldin.trainer.fitting import fit_model
from foldin.trainer.models.bias_svd.fitting import fit_ratings
from foldin.trainer.models.training import Training

GOAL = 10
_SWEEPS = (0, 2, 4, 6, 8, 12)

Fitted = tuple[BiasSvd, Floats]
"""With the users' vectors."""


def measure(plan: Plan, report: Report) -> None:
    if plan.public_data is None:
        raise Skipped(f"give --data FOLDER, with jester/{datasets.SOURCES['jester']}")
    try:
        train, test = score.split_at_random(datasets.read(plan.public_data, "jester"))
    except datasets.MissingData as missing:
        raise Skipped(missing) from None
    dataset, peer = dataset_of(train, {}), MyFm(factors=24, samples=50)
    fits: dict[str, Callable[[], Fitted]] = {
        f"foldin, {sweeps} sweeps": partial(_bias_svd_alone, dataset, sweeps) for sweeps in _SWEEPS
    }
    fits["foldin, the whole model"] = partial(_whole_model, dataset)

    goal = score.rmse(train, test, peer)
    rows = [[f"myFM, {peer.samples} samples", f"{peer.sampling_seconds:.1f}", f"{goal:.4f}"]]
    report.table(f"Jester, {len(train):,} ratings", ["solver", "seconds", "test RMSE"], rows)
    _bias_svd_alone(dataset, 1)  # compiles the kernels
    what, tests = "BiasSVD, time to myFM's RMSE", by_user(test)
    for name, fit in fits.items():
        start = time.perf_counter()
        fitted = fit()
        seconds, rmse = time.perf_counter() - start, _rmse(*fitted, dataset, tests)
        rows.append([name, f"{seconds:.1f}", f"{rmse:.4f}"])
        if rmse <= goal:
            seconds = median([seconds, *(seconds_of(fit) for _ in range(plan.fits - 1))])
            beside = f"{seconds:.1f} s", f"{peer.sampling_seconds:.0f} s, myFM"
            report.ahead(what, *beside, peer.sampling_seconds / seconds, GOAL)
            return
    report.holds(what, "never", f"{GOAL}×", met=False)


@with_one_blas_thread
def _bias_svd_alone(dataset: Dataset, sweeps: int) -> Fitted:
    settings = TrainingSettings.model_construct(refine=sweeps)
    training = Training(dataset, settings, Content())
    assert training.scale
    return _with_users(fit_ratings(training, training.scale), dataset)


def _whole_model(dataset: Dataset) -> Fitted:
    return _with_users(
        fit_model(dataset, TrainingSettings.model_construct()).model.bias_svd, dataset
    )


def _with_users(svd: BiasSvd | None, dataset: Dataset) -> Fitted:
    assert svd
    touched = from_interests(dataset.histories, dataset.types, touched_items)
    return svd, svd.solve_users(dataset.ratings, touched)[0]


def _rmse(
    svd: BiasSvd, vectors: Floats, dataset: Dataset, tests: dict[str, list[score.Row]]
) -> float:
    known, ratings, guesses = dict(zip(dataset.user_ids, vectors, strict=True)), [], []
    for user_id, rows in tests.items():
        items = dataset.catalogue.encode(row.item_id for row in rows)
        vector = known.get(user_id, np.zeros_like(vectors[0]))
        guesses += svd.ratings(svd.predict(vector, items)).tolist()
        ratings += [row.rating or 0.0 for row in rows]
    return math.dist(guesses, ratings) / math.sqrt(len(ratings))
