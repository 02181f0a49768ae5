import numpy as np

from foldin.trainer.data.partitioned import LocalPartitioned
from foldin.trainer.models import cooccurrence, ease
from foldin.trainer.models.cooccurrence import fit_cooccurrence
from foldin.trainer.models.interactions import InteractionMatrix, Interactions


def interactions_of(histories, item_count):
    items = np.concatenate(histories).astype(np.int32)
    offsets = np.cumsum([0, *map(len, histories)])
    matrix = Interactions(offsets, items, np.ones(len(items), np.float32), np.arange(len(items)))
    popularity = np.bincount(items, minlength=item_count).astype(np.float32)
    return InteractionMatrix(LocalPartitioned([matrix]), len(histories), popularity)


def dense(neighbours, size):
    everything = np.arange(size, dtype=np.int32)
    return neighbours.between(everything, everything).T


def test_ease_is_a_ridge_regression_of_each_item_on_the_others(monkeypatch):
    monkeypatch.setattr(ease, "_RIDGE", 0)  # leaves λ = 1
    observed = np.random.default_rng(0).random((60, 12)) < 0.3
    weights = dense(
        ease.fit_ease(interactions_of([np.flatnonzero(row) for row in observed], 12)), 12
    )
    for item in range(12):
        others = np.delete(observed, item, axis=1).astype(float)
        expected = np.linalg.solve(others.T @ others + np.eye(11), others.T @ observed[:, item])
        np.testing.assert_allclose(weights[:, item], np.insert(expected, item, 0), atol=1e-4)


def test_cooccurrence_favours_what_comes_next_and_soon():
    weights = dense(fit_cooccurrence(interactions_of([np.arange(30)] * 5, 30)), 30)
    assert weights[5, 6] > weights[5, 9] > weights[5, 4] > weights[5, 0] > 0
    assert weights[5, 5] == weights[5, 29] == 0


def test_a_tight_budget_leaves_rare_items_their_strongest_neighbours(monkeypatch):
    matrix = interactions_of([np.arange(30)] * 20 + [np.arange(30, 60)], 60)
    everything = dense(fit_cooccurrence(matrix), 60)
    monkeypatch.setattr(cooccurrence, "_BUDGET", 600)
    kept = dense(fit_cooccurrence(matrix), 60)
    assert np.count_nonzero(kept[[15, 45]], axis=1).tolist() == [29, 10]
    assert sorted(kept[45])[-10:] == sorted(everything[45])[-10:]
