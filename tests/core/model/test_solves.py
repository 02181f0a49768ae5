"""Each kernel beside the plain mathematics."""

import numpy as np
import pytest

from foldin.core.data.records import NO_TIME
from foldin.core.model import norm_index
from foldin.core.model.bias_svd_solve import Observed, OtherSide, Prior, solve_ratings
from foldin.core.model.drift import drift_at, plan_smoothing, smooth
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.neighbours import Neighbours
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import frozen


@pytest.fixture
def normal():
    random = np.random.default_rng(0)
    return lambda *shape: random.standard_normal(shape, np.float32)


@pytest.mark.parametrize("side", ["user", "item"])
def test_the_rating_solve_is_the_gaussian_posterior(normal, side):
    size = 6 if side == "user" else 4
    means, variances, values = normal(30, 5), normal(30, 5) ** 2 / 10, normal(12)
    precision, prior_mean, noise = normal(size) ** 2 + 1, normal(2, size), 0.4
    others, weights = np.arange(12, dtype=np.int32) * 2, normal(30) ** 2 + 0.5
    solved = solve_ratings(
        Observed(np.array([0, 12, 12]), others, values, np.full(12, NO_TIME)),
        OtherSide(frozen(means), frozen(variances), frozen(weights)),
        prior_mean,
        Prior(frozen(precision), noise, np.ones(1), frozen(np.ones(1, np.float32))),
    )

    design = np.column_stack([means[others], np.ones(12)])[:, :size]
    targets = values if side == "user" else values - means[others, -1]
    weights = 1 + (weights - 1) * 200 / (200 + 12)
    weighted = design.T * weights[others]
    uncertainty = np.append(weights[others] @ variances[others], 0)[:size]
    covariance = np.linalg.inv(
        (weighted @ design + np.diag(uncertainty)) / noise + np.diag(precision)
    )
    mean = covariance @ (weighted @ targets / noise + precision * prior_mean[0])
    np.testing.assert_allclose(solved.means, [mean, prior_mean[1]], atol=1e-4)
    np.testing.assert_allclose(solved.variances, [np.diag(covariance), 1 / precision], atol=1e-5)


def test_a_drift_is_the_gaussian_process_posterior_at_any_time(normal):
    times, scale, variance, noise = np.array([10, 12, 12, 30, 31, 70, 200]), 25.0, 0.3, 0.5
    observed, bias = normal(7), np.zeros(7, np.float32)
    residual = observed.copy()
    gains, used = plan_smoothing(times, scale, variance, noise)
    smooth(residual, gains, bias)

    def covariance(at):
        return variance * np.exp(-np.abs(np.subtract.outer(at, times)) / scale)

    inverse = np.linalg.inv(covariance(times) + noise * np.eye(7))
    np.testing.assert_allclose(bias, covariance(times) @ inverse @ observed, atol=1e-5)
    np.testing.assert_allclose(residual, observed - bias, atol=1e-6)
    assert used == pytest.approx(np.trace(covariance(times) @ inverse), abs=1e-4)
    for time in (1, 12, 50, 230):
        expected = covariance(time) @ inverse @ observed
        assert drift_at(times, bias, scale, time) == pytest.approx(expected, abs=1e-5)


def test_als_fold_in_is_the_ridge_solution_and_its_attributions_add_up_to_it(normal):
    als = ImplicitAls(ItemVectors.of(normal(40, 8) / 4), np.eye(8, dtype=np.float32), 3.0)
    items, affinity = np.arange(5, 20, dtype=np.int32), normal(15)
    prior, targets = normal(1, 8), normal(3, 8)
    factors, weights = als.item_factors.take(items), 3 * affinity
    system = np.eye(8) + (factors.T * np.abs(weights)) @ factors

    (solved,) = als.solve_users(np.array([0, 15]), items, affinity, prior)
    expected = np.linalg.solve(system, prior[0] + weights @ factors)
    np.testing.assert_allclose(solved, expected, atol=2e-3)
    from_history = targets @ np.linalg.solve(system, weights @ factors)
    np.testing.assert_allclose(
        als.attributions(items, affinity, targets).sum(1), from_history, atol=1e-4
    )


def test_neighbours_sum_like_a_matrix_product_time_after_time(normal):
    matrix = normal(20, 20) * (normal(20, 20) > 0.5)
    rows, columns = np.nonzero(matrix)
    offsets = np.searchsorted(rows, np.arange(21))
    neighbours = Neighbours(offsets, columns.astype(np.int32), matrix[rows, columns])
    sources, targets = np.array([3, 9, 25, 4, -1, 7], np.int32), np.array([0, 4, 11, 30], np.int32)
    dense = np.pad(matrix, (0, 12))[sources[1:]][:, targets]
    for _ in range(2):
        strengths, out = normal(2, 5), np.zeros((2, 4), np.float32)
        neighbours.sums_from(sources, strengths).write(targets, out)
        np.testing.assert_allclose(out, strengths @ dense, atol=1e-5)
    np.testing.assert_array_equal(neighbours.between(sources[1:], targets[::-1]), dense.T[::-1])


@pytest.mark.parametrize("longest_first", [False, True])
def test_search_finds_the_best_eligible_items_new_ones_among_them(normal, longest_first):
    trained, new, vector = normal(50, 6), normal(3, 6) * 2, normal(6)
    table = ItemVectors.of(trained).with_new(np.array([4, 50, 52], np.int32), new)
    table = table.indexed() if longest_first else table
    everything = np.vstack([trained, new[1], np.zeros(6), new[2]])
    everything[4] = new[0]
    eligible = np.arange(53) % 3 > 0
    eligible[51] = False
    order = np.argsort(-everything @ vector)
    for count in (1, 5, 100):
        assert (
            table.search(vector, eligible, count).tolist()
            == order[eligible[order]][:count].tolist()
        )


def test_a_large_table_is_searched_beyond_its_index_when_that_is_filtered_out(normal, monkeypatch):
    monkeypatch.setattr(norm_index, "_SIZE", 100)
    trained, vector = (
        normal(1000, 6) * np.arange(1, 1001, dtype=np.float32)[:, None] ** -0.5,
        normal(6),
    )
    table = ItemVectors.of(trained).indexed()
    assert len(table.index.codes) == 100
    for eligible in (np.ones(1000, bool), np.arange(1000) > 900):
        best = np.argsort(-np.where(eligible, trained @ vector, -np.inf))[:3]
        assert table.search(vector, eligible, 3).tolist() == best.tolist()


def test_a_rankers_slopes_are_its_derivatives_and_its_weights_go_by_name(normal):
    linear, hidden, bias, output = normal(3), normal(3, 4), normal(4), normal(4)
    bounds = np.array([[-9, 9], [-9, 9], [-1, 0.8]], np.float32)
    ranker = Ranker(np.array(["a", "b", "c"]), linear, bounds, hidden, bias, output, 0.5)

    def plain(signals):
        s = np.arcsinh(signals.T).clip(*bounds.T)
        return s @ linear + np.maximum(s @ hidden + bias, 0) @ output + 0.5

    signals, steps = normal(3, 6).astype(float), 1e-6 * np.eye(3)[:, :, None]
    np.testing.assert_allclose(ranker.logits(signals), plain(signals), atol=1e-5)
    measured = [(plain(signals + step) - plain(signals)) / 1e-6 for step in steps[:2]]
    np.testing.assert_allclose(ranker.slopes(signals)[:2], measured, atol=1e-3)

    reordered = np.vstack([signals[2], np.ones(6), signals[:2]])
    logits = ranker.for_features(("c", "new", "a", "b")).logits(reordered)
    np.testing.assert_allclose(logits, ranker.logits(signals), atol=1e-5)
