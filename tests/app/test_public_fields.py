"""A token learns nothing of the attributes that FOLDIN_PUBLIC_FIELDS does not name."""

import json
from itertools import count

import pytest

from foldin.app.serving.attribute_view import AttributeView
from foldin.core.errors import InvalidInput
from foldin.core.model.tokens import tokenise
from tests.calls import ids, list_for, new_id, ok, refusal

LISTS = [
    "/v1/popular",
    "/v1/trending",
    "/v1/newest",
    "/v1/items/film-1/similar",
    "/v1/users/{user}/recommendations",
]


def browser_of(site, user):
    token = ok(site.http.post("/v1/tokens", json={"user_id": user}))["token"]
    return site.client(headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def user():
    return new_id()


@pytest.fixture
def browser(sqlite_site, user):
    with browser_of(sqlite_site, user) as client:
        yield client


@pytest.fixture(scope="module")
def opened(serve_for_module, copy_trained, tmp_path_factory):
    """A browser on a site where `genres` is public, and `years`, which no item has."""
    store = copy_trained(tmp_path_factory.mktemp("opened") / "store")
    site = serve_for_module(store, api_key="key", public_fields=["genres", "years"])
    with browser_of(site, "ada") as client:
        yield client


def names_in(reply):
    return {name for item in reply["items"] for name in item["attributes"]}


def test_a_token_reads_only_the_title_of_an_item_and_the_key_reads_all(browser, http):
    film = ok(http.get("/v1/items/film-1"))
    public = {"item_id": "film-1", "title": film["title"]}
    assert "year" in film
    assert ok(browser.get("/v1/items/film-1")) == public
    assert ok(browser.get("/v1/items?q=film-1&k=1")) == {"items": [public]}


@pytest.mark.parametrize("path", LISTS)
def test_every_list_leaves_out_private_fields_and_refuses_filters_on_them(browser, user, path):
    path, films = path.format(user=user), json.dumps({"item_id": {"$in": ["film-2", "film-3"]}})
    for fields, shown in {"*": {"title"}, "title,year": {"title"}, "year": set()}.items():
        assert names_in(ok(browser.get(path, params={"fields": fields, "where": films}))) == shown
    assert "FOLDIN_PUBLIC_FIELDS" in refusal(browser.get(path, params={"where": '{"year": 1}'}))


@pytest.mark.parametrize(
    "probe",
    [
        '{"where": {"NAME": {"$gt": 1990}}}',
        '{"where": {"NAME": "text"}}',
        '{"where": {"$or": [{"title": "Up"}, {"$and": [{"NAME": {"$nin": []}}]}]}}',
        '{"boost": [{"where": {"NAME": 1990}, "by": 2}]}',
        '{"tags": {"NAME": 1990}}',
        '{"tags": {"NAME": null}}',
        '[{}, {"where": {"NAME": 1990}}]',
    ],
)
def test_a_private_attribute_is_refused_exactly_as_one_that_does_not_exist(browser, probe):
    private, absent = (
        refusal(browser.post("/v1/recommendations", content=probe.replace("NAME", name)))
        for name in ("year", "yeer")
    )
    assert private.replace("year", "yeer") == absent
    assert "FOLDIN_PUBLIC_FIELDS" in private


def test_the_setting_opens_an_attribute_to_fields_filters_and_tags(opened):
    comedies = list_for(opened, where={"genres": "Comedy"}, fields=["*"])
    assert names_in(comedies) == {"genres"}
    tagged = list_for(opened, tags={"genres": ["Animation"]}, k=1, fields=["genres"])
    assert "Animation" in tagged["items"][0]["attributes"]["genres"]


def test_a_private_title_cannot_be_searched(opened):
    assert "FOLDIN_PUBLIC_FIELDS" in refusal(opened.get("/v1/items?q=the"))


@pytest.mark.parametrize("option", ["where", "tags"])
def test_no_hint_names_a_private_attribute(opened, option):
    detail = refusal(opened.post("/v1/recommendations", json={option: {"years": 1990}}))
    assert detail.endswith("'years': no item has this attribute")


def test_a_tag_with_the_hash_of_a_private_value_changes_neither_list_nor_reasons(opened):
    private = set(tokenise([{"year": 1995}]).entries["token"])
    made_up = ({"genres": str(number)} for number in count())
    tags = next(each for each in made_up if tokenise([each]).entries["token"][0] in private)
    plain, tagged = (list_for(opened, explain=True, **more) for more in ({}, {"tags": tags}))
    assert ids(tagged) == ids(plain)
    assert all(item["because"]["reason"] != "tags" for item in tagged["items"])


def test_a_star_opens_all_attributes_and_an_empty_list_none():
    attributes = {"title": "Mug", "margin": 4}
    assert AttributeView(["*"], is_token=True).select(attributes) == attributes
    assert AttributeView([], is_token=True).select(attributes) == {}
    with pytest.raises(InvalidInput):
        AttributeView([], is_token=True).check_name("title", "filter on")


def test_a_tokens_filters_and_tags_have_lower_limits(browser, http):
    rule = {"where": {"$or": [{"item_id": "film-1"}, {}] * 50}, "by": 2}
    list_for(browser, boost=[rule] * 2)
    body = {"boost": [rule] * 2, "where": {"item_id": "film-1"}}
    assert "200 conditions" in refusal(browser.post("/v1/recommendations", json=body))
    list_for(http, **body)
    tags = {"genres": ["Comedy"] * 101}
    assert "100 values" in refusal(browser.post("/v1/recommendations", json={"tags": tags}))
