"""The SGD kernel beside libmf and Surprise, at 64 factors.

All three fit the same 98% of the ratings, from memory, and are scored on the other 2%.

- The peers run 20 epochs. libmf has every core, and runs twice: with the package's defaults (an L1
  penalty), and with an L2 penalty, which on this data is both faster and more accurate. Surprise
  has its defaults and uses one core; the building of its training set is not timed.
  libmf is the build from PyPI, which uses no AVX: a build of your own can be faster.
- foldin has its default settings, and stops by itself. Its time is the whole call: standardising,
  blocking, shuffling and validation. Its kernels are compiled beforehand.
- Updates per second are the ratings stepped on, over the time of the whole fit.
- The time to a peer's RMSE is that of a whole new fit, with the fewest epochs that reach it. The
  peer's time is that of all its 20 epochs, though it too might have got there in fewer.
"""

import sys
import time
from contextlib import redirect_stdout
from dataclasses import dataclass

import numpy as np

from benchmarks.datasets import Ratings, Size
from benchmarks.table import print_table
from core.arrays import Array
from core.kernel import CORES
from core.settings import TrainingSettings
from trainer.fit.rating.sgd import fit_sgd, validation_share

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


def compare(size: Size, with_surprise: bool) -> None:
    ratings = size.load()
    held_out = len(ratings.values) // 50
    train, test = ratings.part(slice(held_out, None)), ratings.part(slice(held_out))

    peers = {"libmf, defaults": _libmf(train, test), "libmf, L2": _libmf(train, test, **LIBMF_L2)}
    if with_surprise:
        peers["Surprise"] = _surprise(train, test)

    _foldin(test, test, size, epochs=1)  # compiles the kernels
    ours = _foldin(train, test, size, TrainingSettings.model_construct().epochs)
    shorter = [_foldin(train, test, size, epochs) for epochs in range(1, ours.epochs)]

    rows = [["foldin", *ours.cells(), "", ""]]
    for name, peer in peers.items():
        match = next((run for run in [*shorter, ours] if run.rmse <= peer.rmse), None)
        sooner = (
            f"{peer.seconds / match.seconds:.1f}× ({match.seconds:.2f} s)" if match else "never"
        )
        rows.append([name, *peer.cells(), f"{ours.speed / peer.speed:.1f}×", sooner])
    header = ["solver", "epochs", "seconds", "test RMSE", "updates/s"]
    ratios = ["foldin's updates/s", "foldin reaches that RMSE sooner"]
    print_table(f"SGD at {FACTORS} factors", header + ratios, rows)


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


def _libmf(train: Ratings, test: Ratings, **penalty: float) -> Run:
    with redirect_stdout(sys.stderr):  # it prints as it is imported
        from libmf import mf

    bins = max(26, 2 * CORES + 1)  # its default, or the fewest that it asks for with many threads
    model = mf.MF(
        k=FACTORS, nr_iters=PEER_EPOCHS, nr_threads=CORES, nr_bins=bins, quiet=True, **penalty
    )
    triples = np.column_stack(train).astype(np.float32)
    start = time.perf_counter()
    model.fit(triples)
    seconds = time.perf_counter() - start

    p, q = model.p_factors(), model.q_factors()
    known = (test.users < len(p)) & (test.items < len(q))
    guesses = np.full(len(known), np.nan)
    guesses[known] = np.vecdot(p[test.users[known]], q[test.items[known]])
    guesses = np.nan_to_num(guesses, nan=train.values.mean())  # as it does for an unrated row
    return Run(PEER_EPOCHS, len(triples), seconds, _rmse(guesses, test))


def _surprise(train: Ratings, test: Ratings) -> Run:
    from surprise import SVD, Dataset, Reader

    rows = [(*row, None) for row in zip(*(column.tolist() for column in train), strict=True)]
    trainset = Dataset(Reader(rating_scale=(0.5, 5))).construct_trainset(rows)
    model = SVD(n_factors=FACTORS, n_epochs=PEER_EPOCHS, random_state=0)
    start = time.perf_counter()
    model.fit(trainset)
    seconds = time.perf_counter() - start

    pairs = zip(test.users.tolist(), test.items.tolist(), strict=True)
    guesses = np.array([model.predict(user, item).est for user, item in pairs])
    return Run(PEER_EPOCHS, len(train.values), seconds, _rmse(guesses, test))


def _rmse(guesses: Array, test: Ratings) -> float:
    return float(np.sqrt(np.mean((np.clip(guesses, 0.5, 5) - test.values) ** 2)))
