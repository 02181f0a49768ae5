import pytest

from foldin.core.data.records import (
    MINUTE,
    NO_TIME,
    SECOND,
    format_time,
    now,
    parse_id,
    parse_record_time,
    parse_time,
    stamp,
)
from foldin.core.errors import InvalidInput


def test_a_number_and_its_text_are_one_id():
    assert parse_id(7) == parse_id("7") != parse_id("007")


@pytest.mark.parametrize("text", ["a/b c", " 7 ", "...", "😀", "é" * 128])
def test_any_printable_text_is_an_id_as_it_is(text):
    assert parse_id(text) == text


@pytest.mark.parametrize(
    "value", ["", ".", "..", "a\n", "\x00", "\x85", "\ud800", "é" * 129, 7.0, True, None, ["a"]]
)
def test_other_ids_are_refused(value):
    with pytest.raises(InvalidInput, match="an id"):
        parse_id(value)


@pytest.mark.parametrize(
    "value",
    [
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023-11-15T00:13:20+02:00",
        1_700_000_000,
        1_700_000_000_000,
        "1700000000.0",
        "1700000000000",
    ],
)
def test_every_spelling_gives_the_same_time(value):
    assert parse_time(value) == 1_700_000_000 * SECOND


@pytest.mark.parametrize(
    "value",
    [
        "",
        "today",
        "01/02/2011",
        "1899-12-31",
        True,
        None,
        float("nan"),
        float("inf"),
        1e18,
        "9" * 400,
    ],
)
def test_other_times_are_refused(value):
    with pytest.raises(InvalidInput, match="a time must"):
        parse_time(value)


@pytest.mark.parametrize(
    "text", ["1900-01-01T00:00:00Z", "1969-12-31T23:59:59.000001Z", "9999-12-31T23:59:59.999999Z"]
)
def test_a_time_is_written_back_exactly(text):
    assert format_time(parse_time(text)) == text


def test_no_time_is_older_than_any_and_is_written_as_none():
    assert parse_time("1900-01-01") > NO_TIME
    assert format_time(NO_TIME) is None


def test_a_record_may_lie_only_a_little_ahead():
    soon = now() + 4 * MINUTE
    assert parse_record_time(format_time(soon)) == soon
    with pytest.raises(InvalidInput, match="5 minutes"):
        parse_record_time(format_time(now() + 6 * MINUTE))


def test_unique_times_increase_even_when_the_clock_stands_still(monkeypatch):
    monkeypatch.setattr("foldin.core.data.records.now", lambda: 0)
    assert stamp() < stamp() < stamp()
