"""The code of docs/walkthroughs.md and docs/catalogue.md does what their prose says."""

import json
import re

import pytest

from foldin import InvalidRequest
from tests.examples import DOCS, run_examples, section
from tests.service_process import eventually


def ids(reply):
    return [item["item_id"] for item in reply["items"]]


def values(reply, name):
    return [item["attributes"][name] for item in reply["items"]]


def cartoons(reply):
    return sum("Animation" in genres for genres in values(reply, "genres"))


def test_the_film_site(serve, trained_folder):
    ran = run_examples(section("walkthroughs.md", "A film site"), serve(trained_folder))
    home, loved = ran["home"], set(ran["loved"])
    for name in ("welcome", "home", "alike"):
        assert cartoons(ran[name]) >= 7, name
    assert not loved & {*ids(home), *ids(ran["alike"])}
    assert home["items"][0]["because"]["reason"] == "history"
    assert loved & set(home["items"][0]["because"]["items"])
    assert len({*ids(home), *ids(ran["more"])}) == 20
    assert cartoons(ran["varied"]) < cartoons(home)
    assert ["Comedy" in genres for genres in values(ran["comedies"], "genres")] == [True] * 10


def test_the_shop(serve, tmp_path):
    ran = run_examples(section("walkthroughs.md", "A shop"), serve(tmp_path))
    for name in ("extras", "home", "sale", "home_now", "bought_with"):
        assert values(ran[name], "aisle") == ["tea"] * 5, name
        assert "tea-1" not in ids(ran[name]) or name == "bought_with"
    assert max(values(ran["extras"], "price")) <= 20
    assert sum(values(ran["sale"], "on_sale")) > sum(values(ran["home"], "on_sale"))
    assert ids(ran["again"]) == ["tea-1"]
    assert ran["sold_out"] not in ids(ran["home_now"])
    events = ran["client"].history("bo")["events"]
    assert [event["type"] for event in events] == ["cart", "purchase"]


def test_the_feed_whose_live_items_are_all_newer_than_the_model(serve, tmp_path):
    service = serve(tmp_path)
    publishing, reading = section("walkthroughs.md", "A news feed").split("A few seconds later")
    ran = run_examples(publishing, service)
    eventually(lambda: ran["client"].recommend("arts-reader-1")["strategy"] == "personalized")
    ran = run_examples(reading, service, client=ran["client"], shown=ran["shown"])
    for name, topic in [("feed", "science"), ("related", "sport"), ("first_feed", "arts")]:
        assert [item.rpartition("-")[0] for item in ids(ran[name])] == [f"new-{topic}"] * 5, name
    assert sum(item["explored"] for item in ran["mixed"]["items"]) == 2
    assert all(item.startswith("new-") for item in ids(ran["mixed"]))


def test_the_catalogues_filters_match_the_items_that_its_table_names(serve, tmp_path):
    page = (DOCS / "catalogue.md").read_text()
    ran = run_examples(page, serve(tmp_path))
    assert ids(ran["cheap"]) == ids(ran["found"]) == ["mug"]

    rows = re.findall(r"^\| `(\{.*})` \|.*\| (.*) \|$", page, re.MULTILINE)
    assert len(rows) >= 10
    for where, items in rows:
        assert sorted(ids(ran["client"].newest(where=json.loads(where)))) == items.split(", ")
    with pytest.raises(InvalidRequest) as refusal:
        ran["client"].newest(where={"prise": 8})
    assert str(refusal.value) in page
