"""Every kind of list, and its options."""

import json
from contextlib import closing

import pytest

from foldin.sample import films_of
from tests.calls import (
    count_of_genre,
    history_of,
    ids,
    list_for,
    list_of,
    new_fan,
    new_id,
    ok,
    rate,
    refusal,
)
from tests.service_process import eventually

LISTS = {
    "/v1/users/user-1/recommendations?": "personalized",
    "/v1/users/user-1/recommendations?rank_by=rating&": "rating",
    "/v1/users/nobody/recommendations?": "popular",
    "/v1/popular?": "popular",
    "/v1/trending?": "trending",
    "/v1/newest?": "newest",
    "/v1/items/film-1/similar?": "taste",
    "/v1/items/film-1/similar?by=together&": "together",
    "/v1/items/film-1/similar?by=content&": "content",
}


@pytest.mark.parametrize(("path", "strategy"), LISTS.items())
def test_every_list_has_one_shape_and_names_what_answered(http, path, strategy):
    items = ok(http.get(f"{path}k=7"))
    assert list(items) == ["request_id", "model", "strategy", "items", "next_cursor"]
    assert (items["model"], items["strategy"], len(items["items"])) == ("v1", strategy, 7)
    assert list(items["items"][0]) == ["item_id", "score", "predicted_rating"]
    scores = [item["score"] for item in items["items"]]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("path", LISTS)
def test_every_list_takes_all_the_options_at_once(http, path):
    excluded = films_of("Comedy", 3)
    options = [
        'k=5&where={"genres":"Comedy"}&boost=[{"where":{"year":{"$gte":2000}},"by":2}]',
        "diversity=0.3&explore=0.4&explain=true&fields=genres,year&seen=include",
        *(f"exclude={film}" for film in excluded),
    ]
    items = ok(http.get(path + "&".join(options)))
    assert count_of_genre(items, "Comedy") == 5
    assert not set(excluded) & set(ids(items))
    for item in items["items"]:
        assert list(item["attributes"]) == ["genres", "year"]
        assert item["because"]["reason"]
        assert item["explored"] in (True, False)


def test_both_workers_give_the_same_list_every_time(serve, trained_url):
    """On a service of its own, where no write is in flight, so one odd list is a failure."""
    site = serve(trained_url, workers=2)
    one, other = site.worker_pids()
    with closing(site.client_of(one)) as first, closing(site.client_of(other)) as second:
        for user in ["nobody", *(f"user-{number}" for number in range(1, 21))]:
            lists = [list_of(http, user, k=20)["items"] for http in (first, second) * 5]
            assert len(lists[0]) == 20
            assert lists == [lists[0]] * 10, user


def test_seen_items_are_left_out_or_included_or_alone(http):
    user, seen = new_fan(http, "Crime"), set(films_of("Crime", 5))
    assert not seen & set(ids(list_of(http, user, k=1000)))
    assert seen < set(ids(list_of(http, user, k=1000, seen="include")))
    assert seen == set(ids(list_of(http, user, k=1000, seen="only")))


def test_a_filter_that_few_items_meet_returns_them_all(http, shelf):
    with shelf(http, 12, price=5) as (items, where):
        assert sorted(ids(list_for(http, user_id="user-1", k=50, where=where))) == sorted(items)
        assert ids(list_for(http, where={**where, "price": {"$gt": 5}})) == []


@pytest.mark.parametrize(
    ("where", "named"), [({"colour": "red"}, "colour"), ({"year": {"$near": 1}}, "$near")]
)
def test_an_unknown_attribute_or_operator_is_an_error(http, where, named):
    assert named in refusal(http.get("/v1/popular", params={"where": json.dumps(where)}))
    boost = [{"where": where, "by": 2}]
    assert named in refusal(http.post("/v1/recommendations", json={"boost": boost}))


def test_pages_go_a_thousand_deep_with_no_repeat_while_the_user_rates(workers, shelf):
    user, served, options = new_fan(workers[0], "Drama"), [], {}
    with shelf(workers[0], 1100):
        for page in range(12):
            items = list_of(workers[page % 2], user, k=100, **options)
            served += ids(items)
            options = {"cursor": items["next_cursor"]}
            rate(workers[0], user, ids(items)[:1], rating=1 + page % 5)
    assert len(set(served)) == len(served) == 1200


def test_pages_make_up_the_whole_list_and_the_last_has_no_cursor(http):
    where, served, cursor = {"genres": "Horror"}, [], None
    while True:
        page = list_for(http, user_id="user-3", k=7, where=where, cursor=cursor)
        served += ids(page)
        if not (cursor := page["next_cursor"]):
            break
    assert sorted(served) == sorted(ids(list_for(http, user_id="user-3", k=1000, where=where)))


def test_paging_ends_with_the_page_that_reaches_two_thousand_items(http, shelf):
    with shelf(http, 2001) as (_, where):
        first = list_for(http, k=1000, where=where)
        second = list_for(http, k=1000, where=where, cursor=first["next_cursor"])
    assert len(ids(second)) == 1000
    assert second["next_cursor"] is None


def test_rank_by_rating_is_the_order_of_the_predicted_ratings(http):
    ratings = [i["predicted_rating"] for i in list_of(http, "user-1", rank_by="rating")["items"]]
    assert ratings == sorted(ratings, reverse=True)


def test_an_anonymous_history_gives_a_personal_list_and_stores_nothing(http):
    user, unknown = new_id(), new_id()
    history = [{"item_id": item, "rating": 5} for item in [*films_of("Horror", 5), unknown]]
    items = list_for(http, user_id=user, history=history, k=5, fields=["genres"])
    assert items["strategy"] == "personalized"
    assert count_of_genre(items, "Horror") >= 3
    assert not set(films_of("Horror", 5)) & set(ids(items))
    assert history_of(http, user) == {"ratings": [], "events": []}
    refusal(http.get(f"/v1/items/{unknown}"), 404)


def test_a_history_of_unknown_items_is_no_history(http):
    candidates = films_of("Horror", 1)
    plain = list_for(http, candidates=candidates)
    unknown = list_for(http, candidates=candidates, history=[{"item_id": new_id(), "rating": 1}])
    assert unknown["strategy"] == "popular"
    assert unknown["items"][0]["predicted_rating"] == plain["items"][0]["predicted_rating"]


@pytest.mark.parametrize("user", [None, "user-1"])
def test_a_cart_brings_more_of_its_kind_and_none_of_its_own(http, user):
    cart = films_of("Romance", 4)
    items = list_for(http, user_id=user, context_items=cart, k=5, fields=["genres"])
    assert count_of_genre(items, "Romance") >= 3
    assert not set(cart) & set(ids(items))


def test_candidates_are_ranked_and_nothing_else(http):
    candidates = [*films_of("Action", 3), "unknown"]
    assert sorted(ids(list_for(http, candidates=candidates))) == sorted(candidates[:3])
    assert ids(list_for(http, candidates=[])) == []


def test_a_batch_gives_a_reply_for_each_body_in_order(site):
    bodies = [{"user_id": "user-1", "k": 1}, {"k": 2}, {"user_id": "user-2", "k": 3}]
    replies = ok(site.http.post("/v1/recommendations", json=bodies))
    assert [(each["strategy"], len(each["items"])) for each in replies] == [
        ("personalized", 1),
        ("popular", 2),
        ("personalized", 3),
    ]


@pytest.mark.parametrize("by", ["taste", "content"])
def test_similar_items_are_of_the_same_kind(http, by):
    (film,) = films_of("Sci-Fi", 1)
    items = ok(http.get(f"/v1/items/{film}/similar?by={by}&k=5&fields=genres"))
    assert count_of_genre(items, "Sci-Fi") >= 3
    assert film not in ids(items)


def test_newest_goes_by_created_at(http, shelf):
    with shelf(http, 3) as (items, where):
        for item, year in zip(items, (2001, 2003, 2002), strict=True):
            ok(http.patch(f"/v1/items/{item}", json={"created_at": f"{year}-01-01"}))
        newest = ok(http.get("/v1/newest", params={"where": json.dumps(where)}))
    assert ids(newest) == [items[1], items[2], items[0]]


def test_a_boost_lifts_its_items(http):
    fan, boost = new_fan(http, "Crime"), [{"where": {"genres": "Comedy"}, "by": 1000}]
    plain = list_for(http, user_id=fan, fields=["genres"])
    boosted = list_for(http, user_id=fan, fields=["genres"], boost=boost)
    assert count_of_genre(boosted, "Comedy") > count_of_genre(plain, "Comedy")


def test_diversity_brings_in_other_genres(http):
    fan = new_fan(http, "Crime")

    def genres(diversity):
        items = list_of(http, fan, fields="genres", diversity=diversity)["items"]
        return {genre for item in items for genre in item["attributes"].get("genres", ())[:1]}

    assert len(genres(0.9)) > len(genres(0))


def test_explore_marks_its_share_of_the_slots(http):
    items = list_of(http, "user-1", k=10, explore=0.3)["items"]
    assert sum(item["explored"] for item in items) == 3


def test_explain_names_items_of_the_history(http):
    because = list_of(http, new_fan(http, "Crime"), explain=True)["items"][0]["because"]
    assert because["reason"] == "history"
    assert set() < set(because["items"]) <= set(films_of("Crime", 5))


def test_tags_give_a_personal_list_before_any_rating(http):
    items = list_for(http, tags={"genres": ["Animation"]}, k=5, fields=["genres"])
    assert items["strategy"] == "personalized"
    assert count_of_genre(items, "Animation") >= 3


def test_a_misspelt_tag_attribute_is_an_error(http):
    reply = http.post("/v1/recommendations", json={"tags": {"genre": ["Comedy"]}})
    assert refusal(reply) == "tags: 'genre': no item has this attribute; did you mean 'genres'?"


def test_an_item_newer_than_the_model_is_folded_in_by_its_attributes(http, shelf):
    with (
        shelf(http, 1, genres=["Horror"]) as (horror, _),
        shelf(http, 1, genres=["Comedy"]) as (
            comedy,
            _,
        ),
    ):
        fans = new_fan(http, "Horror"), new_fan(http, "Comedy")

        def favourites():
            lists = [list_for(http, user_id=fan, candidates=horror + comedy) for fan in fans]
            return [ids(items)[0] for items in lists]

        eventually(lambda: favourites() == horror + comedy, patience=15)


def test_long_batches_keep_each_reply_with_its_user(http):
    users = [f"user-{number}" for number in range(1, 206)]
    lists = ok(http.post("/v1/recommendations", json=[{"user_id": u, "k": 1} for u in users]))
    firsts = [each["items"][0] for each in lists]
    pairs = [{"user_id": u, "item_id": i["item_id"]} for u, i in zip(users, firsts, strict=True)]
    predictions = ok(http.post("/v1/predictions", json=pairs))["predictions"]
    for row in (0, 100, 204):
        assert ids(lists[row]) == ids(list_of(http, users[row], k=1))
        alone = ok(http.post("/v1/predictions", json=[pairs[row]]))
        assert alone["predictions"] == [predictions[row]]
