import math

import pytest

from foldin.core.data.event_types import EventTypes, kind_of


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("view", None, True),
        ("purchase", math.nan, True),
        ("purchase", 2, True),
        ("purchase", 0, False),
        ("purchase", -1, False),
        ("impression", None, False),
        ("dislike", -1, False),
        ("unknown", None, False),
    ],
)
def test_a_positive_event_has_a_positive_weight_and_is_no_return(name, value, expected):
    assert EventTypes().is_positive_event(kind_of(name), value) == expected
