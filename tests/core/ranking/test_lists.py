from typing import get_args

import numpy as np
import pytest

from foldin.client.replies import Strategy
from foldin.core.catalogue.filter import parse_filter
from foldin.core.errors import InvalidInput
from foldin.core.model.profile import seed_profile
from foldin.core.numeric.linalg import unit
from foldin.core.ranking.query import WeightedFilter
from foldin.sample import GENRES, films_of
from foldin.trainer.validation.metrics import diversity
from tests.worlds import TYPES

HORROR_FAN = [(film, 5) for film in films_of("Horror", 5)]
ROMANCE = parse_filter({"genres": "Romance"})


def test_five_ratings_give_a_list_of_their_kind(films):
    for genre in GENRES:
        assert films.share_of(genre, films.top([(film, 5) for film in films_of(genre, 5)])) >= 0.8


@pytest.mark.parametrize("rejection", [0.5, "dislike"])
def test_rejections_push_a_kind_away(films, rejection):
    liked = [(film, 5) for genre in ("Horror", "Comedy") for film in films_of(genre, 3)]
    rejected = [(film, rejection) for film in films_of("Horror", 12)[3:]]
    before, after = (films.top(history, k=20) for history in (liked, rejected + liked))
    assert films.share_of("Horror", after) <= films.share_of("Horror", before) / 2


def test_tags_lead_a_newcomers_list_and_give_way_to_a_history(films):
    tags = {"genres": ["Romance"]}
    page = films.page(profile=films.profile(tags=tags), explain=True)
    assert page.strategy == "personalized"
    assert films.share_of("Romance", films.ids(page.items)) == 1
    assert {because.reason for because in page.because} == {"tags"}
    veteran = films.profile([(film, 5) for film in films_of("Horror", 25)], tags=tags)
    assert films.share_of("Horror", films.top(profile=veteran, k=5)) >= 0.6


@pytest.mark.parametrize("strategy", get_args(Strategy))
def test_every_option_combines_on_every_list(films, strategy):
    seeds = seed_profile(films.model, films.codes(["film-3"]), TYPES)
    excluded = films.codes(films_of("Romance", 4))
    options = {
        "strategy": strategy,
        "seeds": seeds if strategy in ("taste", "together", "content") else None,
        "where": parse_filter({"genres": {"$in": ["Romance", "Horror"]}}),
        "exclude": excluded,
        "boosts": (WeightedFilter(ROMANCE, 3),),
        "diversity": 0.4,
        "explore": 0.25,
        "explain": True,
    }
    qualifying = {
        item.item_id
        for item in films.live.catalogue.items
        if {"Romance", "Horror"} & set(item.attributes["genres"])
    } - {*films.ids(excluded), *films_of("Horror", 5), *(["film-3"] if options["seeds"] else [])}
    short, whole = (films.page(HORROR_FAN, k=k, **options) for k in (12, 1000))
    assert len(set(short.items)) == len(short.because) == 12
    assert set(films.ids(short.items)) <= qualifying
    assert short.explored.sum() == 3
    assert sorted(films.ids(whole.items)) == sorted(qualifying)
    assert (short.more, whole.more) == (True, False)
    assert np.isfinite(whole.scores).all()


@pytest.mark.parametrize("strategy", ["personalized", "popular", "trending", "rating"])
def test_a_boost_reaches_items_far_down_the_list(films, strategy):
    last = films.top(HORROR_FAN, strategy=strategy, k=1000)[-40]
    boosts = (WeightedFilter(parse_filter({"item_id": last}), 1000),) * 2
    assert films.top(HORROR_FAN, strategy=strategy, boosts=boosts)[0] == last


def test_a_boost_below_one_sinks_a_whole_kind(films):
    boosts = (WeightedFilter(parse_filter({"genres": "Horror"}), 1e-4),)
    assert films.share_of("Horror", films.top(HORROR_FAN, boosts=boosts)) == 0


def test_items_that_two_boosts_lift_are_found_far_down_the_list(films):
    ranked = films.top(HORROR_FAN, k=1000)
    both = ranked[len(ranked) * 3 // 4 :][:3]
    boosts = tuple(
        WeightedFilter(parse_filter({"item_id": {"$in": both + half}}), 1e6)
        for half in (ranked[::2], ranked[1::2])
    )
    assert films.top(HORROR_FAN, k=3, boosts=boosts) == both


def test_more_diversity_gives_less_alike_items_under_the_same_first_item(films):
    lists = [films.page(HORROR_FAN, diversity=share).items for share in (0, 0.4, 0.9)]
    spreads = [diversity(unit(films.model.als.item_factors.take(items))) for items in lists]
    assert spreads[0] < spreads[1] < spreads[2]
    assert len({items[0] for items in lists}) == 1


def test_an_item_sinks_for_the_user_who_keeps_ignoring_it(films):
    first = films.top(HORROR_FAN)[0]
    shown = [(first, "impression", time) for time in range(1, 10)]
    assert films.top(HORROR_FAN + shown[:2])[0] == first
    assert first not in films.top(HORROR_FAN + shown)


def test_exploration_tries_unshown_items_and_then_keeps_to_those_that_get_clicked(films):
    def explored():
        page = films.page(k=4, explore=0.25)
        assert page.explored.tolist() == [False, False, False, True]
        return films.ids(page.items)[3]

    only = {"item_id": {"$in": ["good", "bad"]}}
    for item_id in ("good", "bad"):
        films.put(item_id)
    assert explored() in ("good", "bad")
    for _ in range(6):
        films.write([("good", "impression"), ("good", "click"), ("bad", "impression")])
    assert films.top(k=1, explore=1, where=parse_filter(only)) == ["good"]


def test_a_reason_names_the_history_items_without_which_the_item_would_fall(films):
    genres = ("Horror", "Comedy", "Sci-Fi")
    history = [(films_of(genre, 2)[n], 5) for n in range(2) for genre in genres]
    page, agreed = films.page(history, explain=True), []
    for item, because in zip(page.items, page.because, strict=True):
        if because.reason == "history":
            without = {
                film: films.page(
                    [e for e in history if e[0] != film], candidates=item[None]
                ).scores[0]
                for film, _ in history
            }
            agreed.append(films.ids(because.items)[0] in sorted(without, key=without.get)[:2])
    assert len(agreed) >= 8
    assert np.mean(agreed) >= 0.8


def test_impersonal_lists_give_impersonal_reasons(films):
    def reasons(strategy):
        return {because.reason for because in films.page(strategy=strategy, explain=True).because}

    assert reasons("personalized") <= {"trending", "rating"}
    assert (reasons("popular"), reasons("newest")) == ({"popular"}, {"new"})


def test_a_new_item_is_ranked_as_a_rare_one_and_not_beyond_all_bounds(films):
    films.put("new")
    films.write([("new", 4)])
    assert "new" not in films.top(HORROR_FAN, k=20) + films.top(k=20)


def test_the_rating_order_is_that_of_the_predicted_ratings(films):
    page = films.page(HORROR_FAN, strategy="rating", k=20)
    everything = [film for film in films.live.catalogue.codes if (film, 5) not in HORROR_FAN]
    best = np.sort(films.predict(HORROR_FAN, everything))[::-1][:20]
    np.testing.assert_allclose(page.predicted_ratings, best, atol=1e-4)


def test_a_kept_profile_gives_the_lists_of_a_new_one(films):
    kept = films.profile(HORROR_FAN)
    for options in ({}, {"where": ROMANCE}, {"k": 150}, {"seen": "include"}):
        films.write([(film, 4) for film in films_of("Drama", 3)])
        assert films.top(profile=kept, **options) == films.top(HORROR_FAN, **options)


def test_a_crowd_moves_the_cold_start_list_and_one_user_does_not(films):
    obscure = films.top(k=60)[-1]
    films.write([(obscure, "purchase", time) for time in range(1, 200)])
    assert obscure not in films.top() + films.top(strategy="trending", k=1)
    for _ in range(150):
        films.write([(obscure, 5)])
    assert films.top(strategy="trending")[0] == obscure
    assert obscure in films.top()


def test_impressions_of_other_items_leave_a_list_as_it_was(films):
    top = films.top(HORROR_FAN)
    others = [film for film in films.live.catalogue.codes if film not in top]
    shown = [(film, "impression", 1) for film in others if (film, 5) not in HORROR_FAN]
    assert len(shown) > 250
    before, after = (films.page(history) for history in (HORROR_FAN, HORROR_FAN + shown))
    np.testing.assert_allclose(after.scores, before.scores, rtol=1e-3)


def test_the_largest_boosts_still_give_numbers(films):
    page = films.page(boosts=(WeightedFilter(ROMANCE, 1000),) * 20)
    assert np.isfinite(page.scores).all()
    assert films.top(where=ROMANCE) == films.ids(page.items)


def test_a_theme_that_only_attributes_show_leads_the_list(films):
    themed = [films_of(genre, 1)[0] for genre in GENRES]
    for film in themed:
        films.put(film, genres=["Western"])
    assert sorted(films.top([(film, 5) for film in themed[:5]], k=3)) == sorted(themed[5:])


def test_a_list_that_fails_hides_nothing_from_the_next(films):
    before = films.live.catalogue.listable().copy()
    misspelt = (WeightedFilter(parse_filter({"gneres": "Horror"}), 2),)
    with pytest.raises(InvalidInput, match="gneres"):
        films.page(HORROR_FAN, exclude=films.codes(films_of("Romance", 4)), boosts=misspelt)
    assert (films.live.catalogue.listable() == before).all()
