import random

import numpy as np

from foldin.core.catalogue.filter import parse_filter
from foldin.core.ranking.signals import implicit_als
from foldin.sample import GENRES, films_of

FAN = [(film, 5) for film in films_of("Horror", 5)]


def test_a_list_is_the_same_whatever_the_profile_has_cached(films):
    draw, kept = random.Random(0), films.profile(FAN)
    everything = films.ids(np.arange(len(films.live.catalogue)))
    for _ in range(60):
        match draw.randrange(4):
            case 0:
                films.write([(film, 5) for film in draw.sample(everything, 3)])
            case 1:
                films.put(draw.choice(everything), genres=["Horror"], title="Night")
        options = draw.choice(
            [
                {},
                {},
                {"seen": "include"},
                {"k": 40},
                {"exclude": films.codes(draw.sample(everything, draw.choice([5, 150])))},
                {"where": parse_filter({"genres": draw.choice(GENRES)})},
            ]
        )
        cached, uncached = films.page(profile=kept, **options), films.page(FAN, **options)
        assert cached.items.tolist() == uncached.items.tolist()
        assert cached.scores.tolist() == uncached.scores.tolist()


def test_a_second_list_needs_no_work_on_the_history(films, monkeypatch):
    profile = films.profile(FAN)
    first = films.top(profile=profile)
    monkeypatch.delattr(implicit_als.AlsScorer, "__init__")
    assert films.top(profile=profile) == first
    assert films.top(profile=profile, exclude=films.codes(first[:1]))[:9] == first[1:]
