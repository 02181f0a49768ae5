import numpy as np
import pytest

from foldin.core.numeric.duplicates import first_occurrences


@pytest.mark.parametrize("rows", [0, 1, 5, 5_000])
def test_each_row_finds_the_first_with_the_same_pair(rows):
    random = np.random.default_rng(rows)
    what = random.integers(-30, 30, rows) << 33
    when = random.choice([-(2**62), 0, 1, 2**62], rows)
    firsts, pairs = {}, zip(what, when, strict=True)
    expected = [firsts.setdefault(pair, row) for row, pair in enumerate(pairs)]
    assert first_occurrences(what, when).tolist() == expected
