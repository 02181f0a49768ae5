"""A rule's form for one value and its form for a column agree."""

import numpy as np
import pytest

from foldin.core.data.event_types import RATING
from foldin.core.data.history import NO_HISTORY, Record
from foldin.core.data.record_rules import (
    check_event_ids,
    check_number,
    check_numbers,
    check_rating,
    off_scale,
    row_kinds,
    shared_event_ids,
)
from foldin.core.errors import InvalidInput


def is_refused(check, *arguments):
    try:
        check(*arguments)
    except InvalidInput:
        return True
    return False


@pytest.mark.parametrize(
    ("number", "refused"),
    [(0, False), (1e9 - 1, False), (1e9, True), (-1e9, True), (np.inf, True), (np.nan, True)],
)
def test_a_number_must_be_below_a_billion(number, refused):
    assert is_refused(check_number, number) == refused
    assert is_refused(check_numbers, np.array([1.0, number])) == refused


def test_a_scale_includes_its_ends():
    ratings, refused = [0.9, 1, 5, 5.1], [True, False, False, True]
    assert [is_refused(check_rating, each, (1, 5)) for each in ratings] == refused
    assert off_scale(np.array(ratings), (1, 5)).tolist() == refused
    assert check_rating(99, None) == 99


def test_a_row_with_no_type_is_a_rating_or_else_of_the_default_type():
    places, rated = np.array([0, 0, 1, 1]), np.array([True, False, True, False])
    assert row_kinds([None, 7], places, rated, default=9).tolist() == [RATING, 9, 7, 7]


@pytest.mark.parametrize(("second_item", "refused"), [(0, False), (1, True)])
def test_an_event_id_may_repeat_only_on_the_same_item(second_item, refused):
    records = [Record(item, "purchase", None, 0, "order") for item in (0, second_item)]
    assert is_refused(check_event_ids, NO_HISTORY, records) == refused
    users, items = np.array([0, 0, 1]), np.array([0, second_item, 2])
    shared = shared_event_ids(users, np.zeros(3, np.int32), items, np.ones(3, np.bool_))
    assert shared.tolist() == [False, refused, False]
