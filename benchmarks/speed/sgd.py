"""The SGD kernel beside libmf, at 64 factors.

Both fit the same 98% of the ratings, from memory, on every core, and are scored on the other 2%.

- libmf runs 20 epochs with an L2 penalty, which on this data is both faster and more accurate than
  its default L1. It is the build from PyPI, which uses no AVX: a build of your own can be faster.
- foldin has its default settings. Its time is the whole call: standardising, blocking, shuffling
  and validation. Its kernels are compiled beforehand.
- The time to libmf's RMSE is that of a whole new fit, with the fewest epochs that reach it. libmf's
  time is that of all its 20 epochs, though it too might have got there in fewer.
- Updates per second are the ratings stepped on, over the time of the whole fit.
"""

import sys
import time
from contextlib import redirect_stdout
from dataclasses import dataclass

import numpy as np
lazy from libmf import mf

from benchmarks.datasets import Ratings, Size
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.rounds import median_ratio
from foldin.core.numeric.arrays import Array
from foldin.core.numeric.parallel import core_count
from foldin.core.settings import TrainingSettings
from foldin.trainer.models.bias_svd.sgd import fit_sgd, validation_share

GOAL = 8
FACTORS = 64
PEER_EPOCHS = 20
LIBMF_L2 = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": 0.05, "lambda_q2": 0.05}


@dataclass(frozen=True)
class Run:
    epochs: int
    ratings: float
    seconds: float
    rmse: float

    @property
    def speed(self) -> float:
        return self.epochs * self.ratings / self.seconds

    def cells(self) -> list[str]:
        speed = f"{self.speed / 1e6:.1f} M"
        return [str(self.epochs), f"{self.seconds:.2f}", f"{self.rmse:.4f}", speed]


def measure(plan: Plan, report: Report) -> None:
    size, ratings = plan.medium, plan.medium.load()
    held_out = len(ratings.values) // 50
    train, test = ratings.part(slice(held_out, None)), ratings.part(slice(held_out))

    _foldin(test, test, size, epochs=1)  # compiles the kernels
    whole = _foldin(train, test, size, TrainingSettings.model_construct().epochs)
    peers, matches = [], []
    for _ in range(plan.fits):
        peers.append(_libmf(train, test))
        shorter = (_foldin(train, test, size, epochs) for epochs in range(1, whole.epochs + 1))
        matches.append(next((run for run in shorter if run.rmse <= peers[-1].rmse), None))

    what, peer = "SGD, time to libmf's test RMSE", _middle(peers)
    runs = {"libmf": peer, "foldin, until it stops by itself": whole}
    reached = [run for run in matches if run]
    if len(reached) == len(peers):
        ours = runs["foldin, to libmf's RMSE"] = _middle(reached)
        ratio = median_ratio([run.seconds for run in peers], [run.seconds for run in reached])
        report.ahead(what, f"{ours.seconds:.2f} s", f"{peer.seconds:.1f} s, libmf", ratio, GOAL)
    else:
        report.holds(what, "never", f"{GOAL}×", met=False)
    header = ["solver", "epochs", "seconds", "test RMSE", "updates/s"]
    rows = [[name, *run.cells()] for name, run in runs.items()]
    report.table(f"SGD at {FACTORS} factors: {size}", header, rows)


def _middle(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def _foldin(train: Ratings, test: Ratings, size: Size, epochs: int) -> Run:
    # Unlike the constructor, this reads no FOLDIN_* variable.
    settings = TrainingSettings.model_construct(solver="numba", factors=FACTORS, epochs=epochs)
    start = time.perf_counter()
    mean, deviation = train.values.mean(), train.values.std()
    values = (train.values - mean) / deviation
    fit = fit_sgd(train.users, train.items, values, (size.users, size.items), settings)
    seconds = time.perf_counter() - start

    taste = np.vecdot(fit.user_factors[test.users], fit.item_factors[test.items])
    guesses = mean + deviation * (fit.user_bias[test.users] + fit.item_bias[test.items] + taste)
    stepped_on = len(values) * (1 - validation_share(len(values)))
    return Run(len(fit.curve), stepped_on, seconds, _rmse(guesses, test))


def _libmf(train: Ratings, test: Ratings) -> Run:
    with redirect_stdout(sys.stderr):  # libmf prints as it is imported, which is now
        solver = mf.MF
    bins = max(26, 2 * core_count() + 1)  # its default, or the fewest for this many threads
    model = solver(
        k=FACTORS,
        nr_iters=PEER_EPOCHS,
        nr_threads=core_count(),
        nr_bins=bins,
        quiet=True,
        **LIBMF_L2,
    )
    triples = np.column_stack(train).astype(np.float32)
    start = time.perf_counter()
    model.fit(triples)
    seconds = time.perf_counter() - start

    p, q = model.p_factors(), model.q_factors()
    known = (test.users < len(p)) & (test.items < len(q))
    guesses = np.full(len(known), np.nan)
    guesses[known] = np.vecdot(p[test.users[known]], q[test.items[known]])
    guesses = np.nan_to_num(guesses, nan=float(train.values.mean()))  # as for an unrated row
    return Run(PEER_EPOCHS, len(triples), seconds, _rmse(guesses, test))


def _rmse(guesses: Array, test: Ratings) -> float:
    return float(np.sqrt(np.mean((np.clip(guesses, 0.5, 5) - test.values) ** 2)))
