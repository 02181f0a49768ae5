import numpy as np
import pytest

from foldin.core.numeric.top_k import best_first, first_eligible, top_k


@pytest.mark.parametrize("seed", range(20))
def test_largest_equals_a_stable_sort(seed):
    random = np.random.default_rng(seed)
    size, count = random.integers(0, 900), int(random.integers(0, 60))
    values = random.integers(-5, random.integers(1, 400), size).astype(np.float32)
    eligible = random.random(size) < 0.7
    order = np.argsort(-values, kind="stable")
    expected = order[eligible[order] & (values[order] > 0)][:count]
    assert sorted(top_k(values, eligible, count, None)) == sorted(expected)


def test_largest_answers_in_the_given_codes_and_skips_those_past_the_mask():
    values, codes = np.array([3, 9, 5, 4], np.float32), np.array([2, 7, 0, 1], np.int32)
    assert sorted(top_k(values, np.array([True, False, True]), 3, codes)) == [0, 2]


def test_first_eligible_keeps_the_order():
    ordered = np.array([4, 9, 2, 1, 0], np.int32)
    assert first_eligible(ordered, np.array([1, 1, 0, 1, 1], bool), 2).tolist() == [4, 1]


@pytest.mark.parametrize("count", [0, 1, 10, 500])
def test_best_first_equals_a_stable_sort(count):
    scores = np.random.default_rng(count).integers(-20, 20, 300).astype(float)
    assert best_first(scores, count).tolist() == np.argsort(-scores, kind="stable")[:count].tolist()
