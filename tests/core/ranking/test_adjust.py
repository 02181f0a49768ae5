import numpy as np
import pytest

from foldin.core.numeric.linalg import unit
from foldin.core.ranking.adjust import _marginal_relevance


@pytest.mark.parametrize("diversity", [0.1, 0.5, 1.0])
def test_marginal_relevance_chooses_as_the_plain_maths_does(diversity):
    tastes = unit(np.random.default_rng(0).random((60, 8), np.float32))
    chosen = [0]
    for _ in range(29):
        likeness = (tastes @ tastes[chosen].T).max(axis=1)
        values = -(1 - diversity) * np.arange(60) / 60 - diversity * likeness
        values[chosen] = -np.inf
        chosen.append(values.argmax())
    assert _marginal_relevance(tastes, 30, diversity).tolist() == chosen
