"""BiasSVD by stochastic gradient descent, on ratings with mean 0 and deviation 1. It minimises

Σ (r − b_u − b_i − p_u·q_i)² + λ (b_u² + b_i² + |p_u|² + |q_i|²)   over the ratings r.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from core.errors import InvalidInput
from core.kernel import on_all_cores
from core.settings import Solver, TrainingSettings
from trainer.fit.rating.sgd_blocks import Ratings, cut_into_blocks, shuffle
from trainer.fit.rating.sgd_steps import (
    Floats,
    Step,
    Weights,
    kernel_step,
    numpy_step,
    squared_error,
)

KERNEL_FROM = 50_000  # ratings; NumPy fits fewer in less time than the kernel takes to compile
INITIAL_LENGTH = 0.3  # of a row of factors
DECAY = 0.9  # of the learning rate, each epoch
PATIENCE = 3  # epochs in a row that gain less than MIN_GAIN in validation RMSE end the fit
MIN_GAIN = 0.001
VALIDATION_SHARE = 0.05
VALIDATION_SIZES = (50, 100_000)  # fewer say nothing, and more say nothing new
DIVERGED_RMSE = 2.0  # twice that of guessing the mean


class Epoch(NamedTuple):
    training_rmse: float
    validation_rmse: float | None  # None when there are too few ratings to hold some out


@dataclass(frozen=True)
class SgdFit:
    user_factors: Floats
    item_factors: Floats
    user_bias: Floats
    item_bias: Floats
    curve: list[Epoch]


def fit_sgd(
    users: NDArray[np.int32],
    items: NDArray[np.int32],
    values: Floats,
    shape: tuple[int, int],
    settings: TrainingSettings,
) -> SgdFit:
    """The weights of the best epoch. Users and items with no rating get zeros."""
    rng = np.random.default_rng(settings.seed)
    grid = cut_into_blocks(users, items, values, shape)
    training, validation = _hold_out(grid.diagonals, len(values), rng)
    step = choose_step(settings.solver, len(values))
    weights = Weights(
        _random_factors(grid.user_counts, settings.factors, rng),
        _random_factors(grid.item_counts, settings.factors, rng),
        np.zeros(shape[0], np.float32),
        np.zeros(shape[1], np.float32),
    )
    best = Weights(*(each.copy() for each in weights))
    best_rmse, stalled, rate = math.inf, 0, settings.learning_rate
    curve: list[Epoch] = []

    with tqdm(range(settings.epochs), desc="SGD", unit="epoch", leave=False, disable=None) as bar:
        for _ in bar:
            training_rmse = _run_epoch(training, step, weights, rate, settings.regularization, rng)
            if not (training_rmse < DIVERGED_RMSE and _finite(weights)):
                _copy(best, weights)
                rate /= 4
                continue
            curve.append(Epoch(training_rmse, _rmse(validation, weights)))
            rmse = curve[-1].validation_rmse or training_rmse
            bar.set_postfix(rmse=f"{rmse:.4f}", refresh=False)
            stalled = stalled + 1 if rmse > best_rmse - MIN_GAIN else 0
            if rmse < best_rmse:
                best_rmse = rmse
                _copy(weights, best)
            if stalled == PATIENCE:
                break
            rate *= DECAY

    if not curve:
        raise InvalidInput("SGD diverged in every epoch: lower FOLDIN_LEARNING_RATE")
    return SgdFit(*best, curve)


def choose_step(solver: Solver, ratings: int) -> Step:
    if solver == "auto":
        return numpy_step if ratings < KERNEL_FROM else kernel_step
    return {"numpy": numpy_step, "numba": kernel_step}[solver]


def _hold_out(
    diagonals: list[list[Ratings]], ratings: int, rng: np.random.Generator
) -> tuple[list[list[Ratings]], list[Ratings]]:
    """The diagonals without a random share of each block, and those shares."""
    fewest, most = VALIDATION_SIZES
    share = min(VALIDATION_SHARE, most / ratings) if ratings * VALIDATION_SHARE >= fewest else 0
    blocks = [block for diagonal in diagonals for block in diagonal]
    on_all_cores(lambda job: shuffle(*job), zip(blocks, _seeds(len(blocks), rng), strict=True))
    training = [[block[int(len(block) * share) :] for block in each] for each in diagonals]
    return training, [block[: int(len(block) * share)] for block in blocks]


def _random_factors(counts: NDArray[np.int64], width: int, rng: np.random.Generator) -> Floats:
    factors = rng.random((len(counts), width), np.float32)
    factors -= 0.5
    factors *= INITIAL_LENGTH * math.sqrt(12 / width)
    factors[counts == 0] = 0
    return factors


def _run_epoch(
    diagonals: list[list[Ratings]],
    step: Step,
    weights: Weights,
    rate: float,
    regularization: float,
    rng: np.random.Generator,
) -> float:
    """One pass over the ratings in a new order. Returns the RMSE met on the way."""

    def descend(job: tuple[Ratings, int]) -> float:
        block, seed = job
        shuffle(block, seed)
        return step(block, weights, rate, regularization)

    total, count = 0.0, 0
    for n in rng.permutation(len(diagonals)):
        blocks = diagonals[n]
        total += sum(on_all_cores(descend, zip(blocks, _seeds(len(blocks), rng), strict=True)))
        count += sum(map(len, blocks))
    return math.sqrt(total / count)


def _rmse(blocks: list[Ratings], weights: Weights) -> float | None:
    count = sum(map(len, blocks))
    total = sum(squared_error(block, weights) for block in blocks)
    return math.sqrt(total / count) if count else None


def _seeds(count: int, rng: np.random.Generator) -> list[int]:
    return [int(seed) for seed in rng.integers(2**63, size=count)]


def _finite(weights: Weights) -> bool:
    return all(np.isfinite(each).all() for each in weights)


def _copy(source: Weights, target: Weights) -> None:
    for old, new in zip(target, source, strict=True):
        old[:] = new
