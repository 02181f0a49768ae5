import pytest

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item

TITLES = [
    "Starship Troopers (1997)",
    "Lone Star",
    "Star Wars: A New Hope",
    "Star Trek",
    "Amélie",
    "Schindler's List",
    "Die Straße nach Łódź",
    "Брат",
    "千と千尋の神隠し",
    "Donaudampfschifffahrtsgesellschaftskapitän",
]


@pytest.fixture
def catalogue():
    catalogue = Catalogue()
    items = [Item(f"id{code}", 0, {"title": title}) for code, title in enumerate(TITLES)]
    catalogue.update(list(enumerate([*items, Item("trek", 0), Item("?", 0)])), 1)
    return catalogue


def found(catalogue, text, limit=10):
    items = [catalogue.items[code] for code in catalogue.search(text, limit)]
    return [item.attributes.get("title", item.item_id) for item in items]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("AMELIE", "Amélie"),
        ("ame\u0301l", "Amélie"),
        ("hope, star w", "Star Wars: A New Hope"),
        ("1997", "Starship Troopers (1997)"),
        ("schindlers list", "Schindler's List"),
        ("list schindler", "Schindler's List"),
        ("schindler’s li", "Schindler's List"),
        ("strasse lodz", "Die Straße nach Łódź"),
        ("бРа", "Брат"),
        ("神隠し", "千と千尋の神隠し"),
        (TITLES[-1], TITLES[-1]),
    ],
)
def test_a_title_is_found_however_it_is_typed(catalogue, text, title):
    assert found(catalogue, text) == [title]


@pytest.mark.parametrize("text", ["", " !", "sta wars", "tar", "star zebra", "\ud800"])
def test_every_word_must_match_and_only_the_last_may_be_unfinished(catalogue, text):
    assert found(catalogue, text) == []


def test_whole_words_come_first_then_matching_starts_then_short_titles(catalogue):
    best = ["Star Trek", "Star Wars: A New Hope", "Lone Star", "Starship Troopers (1997)"]
    for limit in range(1, 6):
        assert found(catalogue, "star", limit) == best[:limit]


def test_an_exact_id_leads_and_is_not_repeated(catalogue):
    assert found(catalogue, "trek") == ["trek", "Star Trek"]
    assert found(catalogue, "trek", 1) == ["trek"]
    assert found(catalogue, "?") == ["?"]
    catalogue.update([(10, Item("trek", 0, {"title": "A long trek home"}))], 2)
    assert found(catalogue, "trek") == ["A long trek home", "Star Trek"]


def test_search_follows_renames_and_deletions_but_not_availability(catalogue):
    assert found(catalogue, "amelie") == ["Amélie"]
    catalogue.update([(4, Item("id4", 0, {"title": "Up", "available": False}))], 2)
    assert (found(catalogue, "amelie"), found(catalogue, "up")) == ([], ["Up"])
    catalogue.update([(4, Item("id4", 0, {"title": "Up"}, deleted=True))], 3)
    assert found(catalogue, "up") == found(catalogue, "id4") == []
