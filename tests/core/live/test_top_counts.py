import numpy as np

from foldin.core.live.trending import ALL_TIME, Trending


def test_the_top_follows_every_interaction_as_a_full_sort_would():
    random, trending = np.random.default_rng(0), Trending()
    trending.reserve(900)
    for _ in range(150):
        items = random.integers(0, 900, random.choice([1, 5, 30, 450]), np.int32)
        trending.add(items, np.ones(len(items), np.float32), np.zeros(len(items), np.int64))
        level, eligible = (
            random.choice([ALL_TIME, 1]),
            random.random(900) < random.choice([0.05, 0.9]),
        )
        counts = trending.popularity if level == ALL_TIME else trending.counts[level]
        order = np.argsort(-counts, kind="stable")
        expected = order[eligible[order] & (counts[order] > 0)][:30]
        assert sorted(trending.top(level, eligible, 30)) == sorted(expected)
