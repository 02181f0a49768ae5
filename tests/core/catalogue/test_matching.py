import operator
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldin.core.catalogue import sorted_index
from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.filter import parse_filter
from foldin.core.catalogue.item import Item
from foldin.core.errors import InvalidInput

RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

words = st.sampled_from(["a", "b", "A", "", "1"])
numbers = st.sampled_from([-1, -0.0, 0, 0.1, 1, 1.0, 2**53, 2**53 + 1, 2.0**60, 2**60 + 1])
days = st.sampled_from([f"{year}-01-01T00:00:00Z" for year in (1950, 1970, 2020, 2999)])
VALUES = {
    "brand": words,
    "tags": words,
    "price": numbers,
    "mixed": words | numbers | st.booleans(),
    "available": st.booleans(),
    "released": days,
    "created_at": days,
    "expires_at": days,
}
OPERANDS = {**VALUES, "item_id": st.sampled_from(["0", "3", "11", "unknown"])}
ORDERED = {"price": numbers, "mixed": numbers} | dict.fromkeys(list(VALUES)[-3:], days)

attributes = st.fixed_dictionaries({}, optional={**VALUES, "tags": st.lists(words, max_size=3)})
conditions = st.one_of(
    *(
        st.fixed_dictionaries({name: st.dictionaries(names, operands, min_size=1, max_size=2)})
        for names, table in [
            (st.sampled_from(["$eq", "$ne"]), OPERANDS),
            (st.sampled_from(["$in", "$nin"]), {n: st.lists(v) for n, v in OPERANDS.items()}),
            (st.sampled_from(list(RANGES)), ORDERED),
        ]
        for name, operands in table.items()
    )
)
filters = st.recursive(
    conditions,
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3)
    ),
    max_leaves=4,
)
pages = st.lists(st.tuples(st.integers(0, 11), attributes, st.sampled_from([False, False, True])))


def holds(values, name, operand):
    if name in RANGES:
        return any(kind(v) is kind(operand) and RANGES[name](v, operand) for v in values)
    wanted = operand if name in ("$in", "$nin") else [operand]
    found = any(kind(v) is kind(w) and v == w for v in values for w in wanted)
    return found == (name in ("$eq", "$in"))


def kind(value):
    return float if type(value) is int else type(value)


def plainly_matches(item, where):
    defaults = {"item_id": item.item_id, "available": True, "created_at": "1970-01-01T00:00:00Z"}

    def clause(name, operand):
        if name in ("$and", "$or"):
            return (all if name == "$and" else any)(plainly_matches(item, each) for each in operand)
        value = (defaults | item.attributes).get(name, [])
        values = value if isinstance(value, list) else [value]
        return all(holds(values, *test) for test in operand.items())

    return not item.deleted and all(clause(*each) for each in where.items())


def catalogue_of(*attributes):
    catalogue = Catalogue()
    catalogue.update([(code, Item(str(code), 0, each)) for code, each in enumerate(attributes)], 1)
    return catalogue


def matches(catalogue, where):
    return np.flatnonzero(catalogue.matching(parse_filter(where))).tolist()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    pages=st.lists(pages, min_size=1, max_size=4), wheres=st.lists(filters, min_size=3, max_size=6)
)
@patch.multiple(sorted_index, BLOCK=4, MAX_PENDING=2, MAX_RECENT=6)
def test_filters_agree_with_plain_python_through_updates_and_deletions(pages, wheres):
    # The last items never change, and keep every attribute known.
    constant = {"brand": "a", "tags": [], "price": 1, "released": "2020-01-01T00:00:00Z"}
    initial = [{}] * 12 + [constant | {"mixed": value} for value in ("a", 1, True)]
    catalogue = catalogue_of(*initial)
    items = {code: Item(str(code), 0, each) for code, each in enumerate(initial)}
    for page in pages:
        changed = {code: Item(str(code), 0, *rest) for code, *rest in page}
        items |= changed
        catalogue.update(list(changed.items()), catalogue.version + 1)
        for where in wheres:
            expected = [code for code, item in items.items() if plainly_matches(item, where)]
            assert matches(catalogue, where) == expected


def test_a_few_matches_are_all_found_across_many_blocks():
    size, rare = (
        2 * sorted_index.BLOCK + 5,
        [0, sorted_index.BLOCK - 1, sorted_index.BLOCK, 2 * sorted_index.BLOCK + 4],
    )
    catalogue = catalogue_of(*({"brand": "rare" if c in rare else "common"} for c in range(size)))
    assert matches(catalogue, {"brand": "rare"}) == rare


def test_dates_compare_as_moments_not_as_text():
    catalogue = catalogue_of({"day": "2024-05-31T23:00:00-05:00"}, {"day": "2024-05-31"}, {})
    assert matches(catalogue, {"day": {"$gte": "2024-06-01"}}) == [0]


def test_reserved_attributes_work_before_any_item_has_them():
    catalogue = catalogue_of({}, {})
    assert matches(catalogue, {"item_id": 1, "available": True, "created_at": {"$lt": 5}}) == [1]
    assert matches(catalogue, {"$or": [{"title": "Up"}, {"expires_at": {"$gt": 0}}]}) == []
    assert matches(Catalogue(), {"title": {"$ne": "Up"}}) == []


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"genre": "a"}, "'genre': no item has this attribute; did you mean 'genres'"),
        ({"colour": {"$nin": []}}, "'colour': no item has"),
        ({"$or": [{}, {"colour": {"$ne": "red"}}]}, "'colour': no item has"),
        ({"genres": {"$gt": 1}}, "'genres'.*holds text"),
        ({"genres": {"$gt": "2020-01-01"}}, "'genres'.*holds text"),
        ({"price": "3"}, "'price'.*holds numbers.*with text"),
        ({"price": {"$in": [3, "4"]}}, "'price'.*holds numbers"),
        ({"price": True}, "'price'.*holds numbers"),
        ({"available": "yes"}, "'available'.*holds true or false"),
    ],
)
def test_a_filter_that_no_item_could_meet_is_an_error(where, message):
    with pytest.raises(InvalidInput, match=message):
        matches(catalogue_of({"genres": ["a"], "price": 3}), where)


def test_an_attribute_is_forgotten_with_the_last_item_that_had_it():
    catalogue = catalogue_of({"colour": "red"}, {"colour": "red"})
    catalogue.update([(0, Item("0", 0))], 2)
    assert matches(catalogue, {"colour": "red"}) == [1]
    catalogue.update([(1, Item("1", 0, {"colour": "red"}, deleted=True))], 3)
    with pytest.raises(InvalidInput, match="no item has"):
        matches(catalogue, {"colour": "red"})


def test_a_mask_is_shared_and_so_cannot_be_changed():
    catalogue = catalogue_of({"a": 1})
    mask = catalogue.matching(parse_filter({"a": 1}))
    assert catalogue.matching(parse_filter({"a": 1})) is mask
    assert not mask.flags.writeable
