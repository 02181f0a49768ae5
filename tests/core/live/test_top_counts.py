import numpy as np

from foldin.core.live.trending import EVER, Trending


def test_the_leaders_follow_every_pick_as_a_full_sort_would():
    random, trending = np.random.default_rng(0), Trending()
    trending.reserve(900)
    for _ in range(150):
        items = random.integers(0, 900, random.choice([1, 5, 30, 450]), np.int32)
        trending.add(items, np.ones(len(items), np.float32), np.zeros(len(items), np.int64))
        level, eligible = random.choice([EVER, 1]), random.random(900) < random.choice([0.05, 0.9])
        counts = trending.popularity if level == EVER else trending.counts[level]
        order = np.argsort(-counts, kind="stable")
        expected = order[eligible[order] & (counts[order] > 0)][:30]
        assert sorted(trending.leaders(level, eligible, 30)) == sorted(expected)
