import numpy as np
import pytest

from foldin.core.numeric.sets import first_eligible
from foldin.core.numeric.top_k import best_first, ranked, top_k


@pytest.mark.parametrize("seed", range(20))
def test_top_k_equals_a_stable_sort(seed):
    random = np.random.default_rng(seed)
    size, count = random.integers(0, 900), int(random.integers(0, 60))
    values = random.integers(-5, random.integers(1, 400), size).astype(np.float32)
    eligible = random.random(size) < 0.7
    order = np.argsort(-values, kind="stable")
    expected = order[eligible[order] & (values[order] > 0)][:count]
    assert sorted(top_k(values, eligible, count, None)) == sorted(expected)


def test_top_k_answers_in_the_given_codes_and_skips_those_past_the_mask():
    values, codes = np.array([3, 9, 5, 4], np.float32), np.array([2, 7, 0, 1], np.int32)
    assert sorted(top_k(values, np.array([True, False, True]), 3, codes)) == [0, 2]


def test_first_eligible_keeps_the_order():
    ordered = np.array([4, 9, 2, 1, 0], np.int32)
    assert first_eligible(ordered, np.array([1, 1, 0, 1, 1], bool), 2).tolist() == [4, 1]


@pytest.mark.parametrize("count", [0, 1, 10, 500])
def test_best_first_equals_a_stable_sort(count):
    scores = np.random.default_rng(count).integers(-20, 20, 300).astype(float)
    assert best_first(scores, count).tolist() == np.argsort(-scores, kind="stable")[:count].tolist()


def test_a_ranking_has_each_id_once_and_breaks_ties_by_id():
    ids, scores = np.array([7, 3, 9, 3, 5, 7], np.int32), np.array([2, 2, 4, 2, 1, 2], np.float32)
    assert ranked(ids, scores, 3).tolist() == [9, 3, 7]
    assert ranked(ids, scores, 10).tolist() == [9, 3, 7, 5]
