"""BiasSVD by stochastic gradient descent, on ratings with mean 0 and deviation 1. It minimises

Σ (r − b_u − b_i − p_u·q_i)² + λ (b_u² + b_i² + |p_u|² + |q_i|²)   over the ratings r.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.parallel import on_all_cores
from foldin.core.numeric.prefetch import LINE_BYTES
from foldin.core.settings import Solver, TrainingSettings
from foldin.trainer.models.bias_svd.sgd_blocks import Ratings, cut_into_blocks, shuffle
from foldin.trainer.models.bias_svd.sgd_steps import (
    SgdStep,
    SgdWeights,
    kernel_step,
    numpy_step,
    squared_error,
)
from foldin.trainer.models.training import Epoch

KERNEL_FROM = 50_000  # ratings; NumPy fits fewer in less time than the kernel takes to compile
INITIAL_LENGTH = 0.1  # of a row of factors

# A row with n ratings takes n steps an epoch, so it can take shorter ones, which add less noise.
# Its pace is 1 / √(1 + n / N), with these N.
FACTORS_SLOW_FROM = 200
BIAS_SLOWS_FROM = 3

PATIENCE = 2  # this many epochs in a row that each gain less than MIN_GAIN end the fit
MIN_GAIN = 0.001
VALIDATION_SHARE = 0.05
VALIDATION_SIZES = (50, 100_000)  # fewer ratings say nothing, and more say nothing new
DIVERGED_RMSE = 2.0  # twice that of guessing the mean


@dataclass(frozen=True)
class SgdFit:
    user_factors: Floats
    item_factors: Floats
    user_bias: Floats
    item_bias: Floats
    curve: list[Epoch]


def fit_sgd(
    users: Codes, items: Codes, values: Floats, shape: tuple[int, int], settings: TrainingSettings
) -> SgdFit:
    """Fit, and return the best epoch's weights. Users and items with no rating get zeros.

    Epoch t runs at the learning rate over t. One that diverges is undone, and cuts the rate.
    """
    rng = np.random.default_rng(settings.seed)
    grid = cut_into_blocks(users, items, values, shape)
    training, validation = _hold_out(grid.diagonals, validation_share(len(values)), rng)
    step = choose_step(settings.solver, len(values))
    user_side = _initial_side(grid.user_counts, settings.factors, rng)
    item_side = _initial_side(grid.item_counts, settings.factors, rng)
    weights = [user_side.factors, item_side.factors, user_side.bias, item_side.bias]

    def descend(block: Ratings, seed: int) -> float:
        shuffle(block, seed)
        with np.errstate(all="ignore"):  # divergence is dealt with below
            return step(block, user_side, item_side, rate, settings.regularization)

    best = [each.copy() for each in weights]
    best_rmse, stalled, first_rate = math.inf, 0, settings.learning_rate
    curve: list[Epoch] = []
    with tqdm(range(settings.epochs), desc="SGD", unit="epoch", leave=False, disable=None) as bar:
        for _ in bar:
            rate = first_rate / (len(curve) + 1)
            training_rmse = _run_epoch(training, descend, rng)
            if not (training_rmse < DIVERGED_RMSE and all(np.isfinite(w).all() for w in weights)):
                _copy(best, weights)
                first_rate /= 4
                continue
            curve.append(Epoch(training_rmse, _rmse(validation, user_side, item_side)))
            rmse = curve[-1].validation_rmse or training_rmse
            bar.set_postfix(rmse=f"{rmse:.4f}", refresh=False)
            stalled = stalled + 1 if rmse > best_rmse - MIN_GAIN else 0
            if rmse < best_rmse:
                best_rmse = rmse
                _copy(weights, best)
            if stalled == PATIENCE:
                break

    if not curve:
        raise InvalidInput("SGD diverged in every epoch: lower FOLDIN_LEARNING_RATE")
    user_factors, item_factors, user_bias, item_bias = best
    return SgdFit(user_factors, item_factors, user_bias, item_bias, curve)


def choose_step(solver: Solver, ratings: int) -> SgdStep:
    if solver == "auto":
        return numpy_step if ratings < KERNEL_FROM else kernel_step
    return {"numpy": numpy_step, "numba": kernel_step}[solver]


def validation_share(ratings: int) -> float:
    fewest, most = VALIDATION_SIZES
    return min(VALIDATION_SHARE, most / ratings) if ratings * VALIDATION_SHARE >= fewest else 0


def _hold_out(
    diagonals: list[list[Ratings]], share: float, rng: np.random.Generator
) -> tuple[list[list[Ratings]], list[Ratings]]:
    """The diagonals without a random share of each block, and those shares."""
    blocks = [block for diagonal in diagonals for block in diagonal]
    _on_each(blocks, shuffle, rng)
    training = [[block[int(len(block) * share) :] for block in each] for each in diagonals]
    return training, [block[: int(len(block) * share)] for block in blocks]


def _initial_side(counts: Longs, width: int, rng: np.random.Generator) -> SgdWeights:
    factors = _aligned(len(counts), width)
    rng.random(dtype=np.float32, out=factors)
    factors -= 0.5
    factors *= INITIAL_LENGTH * math.sqrt(12 / width)
    factors[counts == 0] = 0
    return SgdWeights(
        factors,
        bias=np.zeros(len(counts), np.float32),
        factor_pace=((1 + counts / FACTORS_SLOW_FROM) ** -0.5).astype(np.float32),
        bias_pace=((1 + counts / BIAS_SLOWS_FROM) ** -0.5).astype(np.float32),
    )


def _aligned(rows: int, width: int) -> Floats:
    """An empty matrix that starts on a cache line, so that SIMD loads do not straddle two."""
    room = np.empty(rows * width + LINE_BYTES, np.float32)
    start = -room.ctypes.data % LINE_BYTES // room.itemsize
    return room[start : start + rows * width].reshape(rows, width)


def _run_epoch(
    diagonals: list[list[Ratings]],
    descend: Callable[[Ratings, int], float],
    rng: np.random.Generator,
) -> float:
    """One pass over the diagonals in a new order. Returns the RMSE met on the way."""
    order = rng.permutation(len(diagonals))
    total = sum(sum(_on_each(diagonals[n], descend, rng)) for n in order)
    return math.sqrt(total / sum(len(block) for diagonal in diagonals for block in diagonal))


def _on_each[Result](
    blocks: list[Ratings], work: Callable[[Ratings, int], Result], rng: np.random.Generator
) -> list[Result]:
    """Run `work` on all blocks at once. Each has its own seed, so any core may take it."""
    seeds = rng.integers(2**63, size=len(blocks)).tolist()
    return on_all_cores(lambda job: work(*job), zip(blocks, seeds, strict=True))


def _rmse(blocks: list[Ratings], users: SgdWeights, items: SgdWeights) -> float | None:
    count = sum(map(len, blocks))
    total = sum(squared_error(block, users, items) for block in blocks)
    return math.sqrt(total / count) if count else None


def _copy(sources: list[Floats], targets: list[Floats]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target[:] = source
