"""A read's cost and its reply's size are bounded by the limits, measured after parsing."""

import pytest

from tests.calls import list_for, list_of, new_id, ok, rate, refusal


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        (["," * 1_000_000], "200 attributes"),
        (["a,b"] * 100 + ["c"], "200 attributes"),
        (["a"] * 201, "200"),
        (["a" * 129], "128 characters"),
    ],
    ids=["commas", "split", "entries", "name"],
)
def test_fields_are_limited_after_they_are_split(http, fields, limit):
    assert limit in refusal(http.post("/v1/recommendations", json={"fields": fields}))


def test_a_query_string_takes_200_fields_and_no_more(http):
    names = ",".join(map(str, range(200)))
    ok(http.get("/v1/popular", params={"fields": names}))
    assert "200" in refusal(http.get("/v1/popular", params={"fields": names + ",title"}))


def test_tags_are_limited_over_all_their_attributes(http):
    tags = {"genres": ["Comedy"] * 1000, "year": 1990}
    assert "1,000 values" in refusal(http.post("/v1/recommendations", json={"tags": tags}))


def test_the_attributes_of_a_whole_batch_are_limited(http, shelf):
    prose = {f"text-{number}": "x" * 20_000 for number in range(50)}
    with shelf(http, 1, **prose) as (_, where):
        body = {"where": where, "fields": ["*"]}
        assert len(list_for(http, **body)["items"]) == 1
        assert "64 MiB" in refusal(http.post("/v1/recommendations", json=[body] * 70))


def test_a_tokens_search_is_limited_in_size(http, shelf):
    word, token = new_id(), ok(http.post("/v1/tokens", json={"user_id": new_id()}))["token"]
    title = word.ljust(20_000, "·")
    with shelf(http, 110, title=title), shelf(http, 110, title=title):
        search = {"url": "/v1/items", "params": {"q": word, "k": 1000}}
        assert len(ok(http.get(**search))["items"]) == 220
        assert "8 MiB" in refusal(http.get(**search, headers={"Authorization": f"Bearer {token}"}))


def test_explain_is_limited_by_the_length_of_the_history(serve, tmp_path):
    http = serve(tmp_path).http
    for batch in range(11):
        rate(http, "ada", [f"{batch}-{number}" for number in range(1000)])
    assert "909 items" in refusal(http.get("/v1/users/ada/recommendations?k=910&explain=true"))
    assert len(list_of(http, "ada", k=100, explain=True, seen="include")["items"]) == 100
