import io
import sys

import numpy as np
import pytest

from foldin.core.errors import InvalidInput
from foldin.core.settings import TrainingSettings
from foldin.trainer.models.bias_svd import sgd
from foldin.trainer.models.bias_svd.sgd import choose_step, fit_sgd
from foldin.trainer.models.bias_svd.sgd_blocks import RATING, count_ids, cut_into_blocks, shuffle
from foldin.trainer.models.bias_svd.sgd_steps import (
    SgdWeights,
    kernel_step,
    numpy_step,
    squared_error,
)

both_solvers = pytest.mark.parametrize("solver", ["numpy", "numba"])

SHAPE = (600, 200)
NOISE = 0.4


def planted(count, shape=SHAPE, hot_share=0.0):
    """Ratings of deviation about 1, from biases and three factors. Biases alone reach RMSE 0.9."""
    rng = np.random.default_rng(0)
    users, items = (rng.integers(n, size=count, dtype=np.int32) for n in shape)
    items[rng.random(count) < hot_share] = 0
    p, q = (rng.normal(0, 0.68, (n, 3)) for n in shape)
    user_bias, item_bias = (rng.normal(0, 0.3, n) for n in shape)
    values = user_bias[users] + item_bias[items] + np.vecdot(p[users], q[items])
    return users, items, (values + rng.normal(0, NOISE, count)).astype(np.float32)


def fit(data, shape=SHAPE, **settings):
    return fit_sgd(*data, shape, TrainingSettings(**settings))


def weights(model):
    return model.user_factors, model.item_factors, model.user_bias, model.item_bias


def held_out_rmse(data, **settings):
    p, q, user_bias, item_bias = weights(fit([each[5000:] for each in data], **settings))
    users, items, values = (each[:5000] for each in data)
    guesses = user_bias[users] + item_bias[items] + np.vecdot(p[users], q[items])
    return np.sqrt(np.mean((values - guesses) ** 2))


def records(users, items, values):
    return np.array(list(zip(users, items, values, strict=True)), RATING)


def random_sides(width):
    rng = np.random.default_rng(1)
    return [
        SgdWeights(rng.normal(0, 0.1, (n, width)).astype("f4"), *rng.random((3, n), np.float32))
        for n in SHAPE
    ]


def plain_sgd(ratings, users, items, rate, lam):
    total = 0.0
    for u, i, value in ratings:
        p, q = users.factors[u].copy(), items.factors[i].copy()
        error = value - users.bias[u] - items.bias[i] - p @ q
        total += error**2
        for side, n, own, other in [(users, u, p, q), (items, i, q, p)]:
            side.factors[n] += rate * side.factor_pace[n] * (error * other - lam * own)
            side.bias[n] += rate * side.bias_pace[n] * (error - lam * side.bias[n])
    return total


def assert_steps_like_plain_sgd(step, ratings, width):
    ours, plain = random_sides(width), random_sides(width)
    assert step(ratings, *ours, 0.05, 0.1) == pytest.approx(
        plain_sgd(ratings, *plain, 0.05, 0.1), rel=1e-4
    )
    for side, expected in zip(ours, plain, strict=True):
        np.testing.assert_allclose(side.factors, expected.factors, atol=1e-5)
        np.testing.assert_allclose(side.bias, expected.bias, atol=1e-5)


@pytest.mark.parametrize("width", [1, 19, 64])
def test_the_kernel_steps_like_plain_sgd(width):
    assert_steps_like_plain_sgd(kernel_step, records(*planted(1000)), width)


def test_a_mini_batch_that_repeats_no_row_steps_like_plain_sgd():
    ratings = records(range(200), range(199, -1, -1), planted(200)[2])
    assert_steps_like_plain_sgd(numpy_step, ratings, 19)


def test_the_error_kernel_agrees_with_plain_numpy():
    ratings, sides = records(*planted(500)), random_sides(19)
    expected = plain_sgd(ratings, *sides, 0, 0)
    assert squared_error(ratings, *sides) == pytest.approx(expected, rel=1e-4)


def test_ids_are_counted_like_bincount():
    users = planted(500)[0]
    assert count_ids(users, 700).tolist() == np.bincount(users, minlength=700).tolist()


def test_blocks_hold_every_rating_once_and_a_diagonal_shares_no_user_or_item():
    data = planted(300_000, hot_share=0.2)
    diagonals = cut_into_blocks(*data, SHAPE).diagonals
    assert len(diagonals) == 3
    dealt = np.concatenate([block for diagonal in diagonals for block in diagonal])
    assert sorted(dealt.tolist()) == sorted(zip(*(each.tolist() for each in data), strict=True))
    for diagonal in diagonals:
        for side in ("user", "item"):
            ids = np.concatenate([np.unique(block[side]) for block in diagonal])
            assert len(ids) == len(set(ids))


def test_shuffling_keeps_ratings_whole_and_reaches_every_order_equally():
    original = records([0, 1, 2], [3, 4, 5], [6, 7, 8])
    orders = []
    for seed in np.random.default_rng(0).integers(2**63, size=3000).tolist():
        ratings = original.copy()
        shuffle(ratings, seed)
        assert sorted(ratings.tolist()) == original.tolist()
        orders.append(ratings["user"])
    assert np.unique(orders, axis=0, return_counts=True)[1] == pytest.approx([500] * 6, abs=80)


@pytest.mark.parametrize("hot_share", [0, 0.7])
def test_both_solvers_find_planted_tastes_equally_well_even_when_one_item_fills_a_batch(hot_share):
    data = planted(150_000, hot_share=hot_share)
    by_numpy, by_numba = (held_out_rmse(data, solver=name) for name in ("numpy", "numba"))
    assert by_numba < 1.15 * NOISE
    assert by_numpy == pytest.approx(by_numba, rel=0.01)


def test_a_mini_batch_of_one_item_does_not_overshoot():
    users, items = random_sides(8)
    ratings = records(range(600), [0] * 600, [3.0] * 600)
    errors = [numpy_step(ratings, users, items, 0.2, 0.03) for _ in range(5)]
    assert errors == sorted(errors, reverse=True)


@both_solvers
def test_the_fit_depends_on_the_seed_and_not_on_the_cores(solver, monkeypatch):
    data = planted(140_000)

    def factors(cores, seed):
        monkeypatch.setattr("foldin.core.numeric.parallel.max_threads", cores)
        return fit(data, solver=solver, epochs=2, seed=seed).item_factors

    assert np.array_equal(factors(cores=1, seed=0), factors(cores=5, seed=0))
    assert not np.array_equal(factors(cores=1, seed=0), factors(cores=1, seed=1))


@both_solvers
def test_on_noise_it_stops_early_and_keeps_the_best_epoch(solver):
    users, items, _ = planted(20_000)
    data = users, items, np.random.default_rng(1).standard_normal(20_000, np.float32)
    model = fit(data, solver=solver, epochs=100, regularization=0)
    best = 1 + np.argmin([epoch.validation_rmse for epoch in model.curve])
    assert best < len(model.curve) < 10
    stopped_there = fit(data, solver=solver, epochs=int(best), regularization=0)
    assert all(map(np.array_equal, weights(model), weights(stopped_there), strict=True))


@both_solvers
@pytest.mark.parametrize("values", [[0], [0] * 2000, [-1, 1]], ids=["one", "all equal", "two"])
def test_scant_data_fits_and_rows_with_no_rating_are_zeros(solver, values):
    ids = np.ones(len(values), np.int32)
    model = fit((ids, ids, np.array(values, np.float32)), (3, 4), solver=solver, factors=5)
    assert [each.shape for each in weights(model)] == [(3, 5), (4, 5), (3,), (4,)]
    for each in weights(model):
        assert each.dtype == np.float32
        assert np.isfinite(each).all()
        assert not np.delete(each, 1, axis=0).any()


@both_solvers
@pytest.mark.filterwarnings("error")
def test_it_recovers_from_a_silly_learning_rate(solver):
    assert held_out_rmse(planted(45_000), solver=solver, learning_rate=1) < 1.25 * NOISE


def test_diverging_in_every_epoch_is_an_error_that_names_the_setting():
    with pytest.raises(InvalidInput, match="FOLDIN_LEARNING_RATE"):
        fit(planted(5000), solver="numba", learning_rate=1, regularization=100, epochs=2)


def test_auto_takes_numpy_for_small_data_and_the_kernel_for_large():
    assert choose_step("auto", sgd.KERNEL_FROM - 1) is numpy_step
    assert choose_step("auto", sgd.KERNEL_FROM) is kernel_step


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stderr", Screen())
    fit(planted(100))
    assert ("SGD" in sys.stderr.getvalue()) == terminal
