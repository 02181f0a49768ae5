import numpy as np
import pytest

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.model.tokens import TOKENS, tokenise, weighted
from foldin.trainer.models.content import describe_items

TRAINED = [
    {"title": "The Long Night", "genres": ["Horror"], "year": 1999},
    {},
    {"title": "Night 1999", "summary": "night " * 20, "genres": ["Comedy", "Horror"]},
    {"genres": ["Comedy"], "embedding": [0.5, -1.0]},
    {"title": "The Night", "year": 2001},
]
CHANGED = {4: {"genres": ["Drama"]}, 6: {"title": "Long Day", "genres": ["Horror"]}}
ITEMS = np.arange(7, dtype=np.int32)


@pytest.fixture(scope="module")
def content():
    catalogue = Catalogue()
    catalogue.update([(n, Item(str(n), 0, each)) for n, each in enumerate(TRAINED)], 1)
    trained = describe_items(catalogue)
    terms = weighted(tokenise(CHANGED.values()), trained.idf)
    return trained.with_new(np.array(list(CHANGED), np.int32), terms, 2)


@pytest.fixture(scope="module")
def matrix(content):
    """A row for each item, and a column for each token."""
    described = dict(enumerate(TRAINED)) | CHANGED
    rows = weighted(tokenise(described.get(code, {}) for code in ITEMS), content.idf)
    dense = np.zeros((len(ITEMS), TOKENS))
    np.add.at(dense, (rows.owners(), rows.entries["token"]), rows.entries["weight"])
    return dense


def test_summing_and_matching_are_products_with_the_latest_terms(content, matrix):
    strengths = np.linspace(-1, 2, len(ITEMS), dtype=np.float32)
    mix = content.weighted_sum(ITEMS, strengths)
    np.testing.assert_allclose(mix, strengths @ matrix, atol=1e-6)
    np.testing.assert_allclose(content.match(ITEMS, mix), matrix @ mix, atol=1e-6)


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
def test_the_index_by_token_gives_the_matches_of_a_scan(content, matrix, seed):
    mix = content.weighted_sum(ITEMS[[seed]], np.ones(1, np.float32))
    np.testing.assert_allclose(content.match_all(mix), matrix @ matrix[seed], atol=1e-6)


def test_the_items_with_a_token_follow_the_latest_terms(content):
    tokens = tokenise([{"genres": ["Horror"], "year": 2001}]).entries["token"]
    items, places = content.items_with(tokens)
    assert sorted(items[places == 0]) == [0, 2, 6]
    assert 4 not in items
