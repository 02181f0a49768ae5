import sys

import pytest

from foldin.core.catalogue.filter import MAX_CONDITIONS, MAX_DEPTH, MAX_VALUES, parse_filter
from foldin.core.errors import InvalidInput


def nested(depth):
    return {"$and": [nested(depth - 1)]} if depth else {"a": 1}


def test_filters_that_say_the_same_are_one_key():
    assert {parse_filter({"a": 1})} == {parse_filter({"a": {"$in": [1.0, 1]}})}


def test_true_and_one_are_different_filters():
    assert parse_filter({"a": True}) != parse_filter({"a": 1})


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ([], "must be an object"),
        ({"$not": {"a": 1}}, r"unknown operator '\$not'"),
        ({"price": {"$regex": "a"}}, r"'price': unknown operator '\$regex'"),
        ({"price": {"lte": 3}}, "unknown operator 'lte'"),
        ({"price": {}}, "'price': give a value"),
        ({"price": None}, "'price'.*null"),
        ({"price": float("nan")}, "finite"),
        ({"price": {"$lt": 10**400}}, "finite"),
        ({"price": {"$lt": "20"}}, r"\$lt takes a number"),
        ({"price": {"$lt": True}}, r"\$lt takes a number"),
        ({"price": {"$gt": 1, "$lt": "2020-01-01"}}, "cannot mix"),
        ({"day": {"$lt": "2020-13-01"}}, "ISO 8601"),
        ({"genres": ["a", "b"]}, r"use \$in"),
        ({"genres": {"$in": "a"}}, r"\$in takes a list"),
        ({"genres": {"$nin": [["a"]]}}, r"\$nin cannot take"),
        ({"$or": []}, r"\$or takes a list"),
        ({"$and": {"a": 1}}, r"\$and takes a list"),
        ({"$and": [1]}, "must be an object"),
        ({"item_id": {"$gt": 5}}, "'item_id'.*numbers or dates"),
        ({"created_at": {"$gt": "yesterday"}}, "'created_at'.*ISO 8601"),
        ({"embedding": 1}, "embedding cannot"),
    ],
)
def test_an_invalid_filter_is_refused_by_name(raw, message):
    with pytest.raises(InvalidInput, match=message):
        parse_filter(raw)


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (nested, MAX_DEPTH),
        (lambda size: {"$or": [{"a": 1}] * size}, MAX_CONDITIONS),
        (lambda size: {"$or": [{}] * size}, MAX_CONDITIONS),
        (lambda size: {"a": {"$in": list(range(size))}}, MAX_VALUES),
    ],
)
def test_a_filter_may_reach_each_limit_but_not_pass_it(build, limit):
    parse_filter(build(limit))
    with pytest.raises(InvalidInput, match=f"more than {limit:,}"):
        parse_filter(build(limit + 1))


def test_numbers_that_share_a_hash_do_not_fill_a_set():
    same_hash = [1 + sys.hash_info.modulus * step for step in range(10, 9000)]
    kept = {2**63 - 1, -(2**63), 10**20}
    assert parse_filter({"a": {"$in": [*same_hash, *kept]}}).values - kept <= {
        each for each in same_hash if float(each) == each
    }
    assert parse_filter({"a": {"$in": [*kept]}}).values == kept
