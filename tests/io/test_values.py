"""Ids, numbers and dates as people write them."""

import pytest

from foldin.core.errors import InvalidInput


@pytest.fixture
def column(read):
    """What the cells of one column become, in a file whose other columns are plain."""

    def column(role, *cells, **options):
        plain = {"user_id": "u", "item_id": "i", "type": "click", "value": "", "timestamp": ""}
        rows = [plain, *((plain | {role: cell}).values() for cell in cells)]
        text = "".join("\t".join(row) + "\n" for row in rows)
        return [row[list(plain).index(role)] for row in read(text, **options)]

    return column


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["007", "7", "0104257"], ["007", "7", "0104257"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["17850.0", "17850", "13047,00"], ["17850", "17850", "13047"]),
        (["1.0", "1.5"], ["1.0", "1.5"]),
        (["NA", "null", "a b/c", "12E3"], ["NA", "null", "a b/c", "12E3"]),
    ],
)
def test_ids_keep_all_but_a_spreadsheets_decimal_zero(column, cells, ids):
    assert column("item_id", *cells) == ids


def test_a_type_is_not_guessed_from_the_first_rows(read):
    text = "user,item,rating\n" + "1,7,3\n" * 40_000 + "1,007,3.5\n"
    assert read(text)[-1] == ("1", "007", None, 3.5, None)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2", "-0.5", "1e3"], [1234.5, 2, -0.5, 1000]),
        (["1.234,5", "1,234", "−2"], [1234.5, 1.234, -2]),
        (["$1,200.00", "3.5 €", "1 000"], [1200, 3.5, 1000]),
        (["", "n/a", "NaN", "0"], [None, None, None, 0]),
    ],
)
def test_a_column_of_numbers_has_one_decimal_mark(column, cells, numbers):
    assert column("value", *cells) == numbers


def test_a_comma_that_could_group_thousands_needs_the_flag(column):
    with pytest.raises(InvalidInput, match=r"line 3: value is '1,234'.*--decimal"):
        column("value", "5", "1,234")
    assert column("value", "1,234", decimal=",") == [1.234]
    assert column("value", "1,234", decimal=".") == [1234]


@pytest.mark.parametrize(
    "spelling",
    [
        "1324823400",
        "1324823400000",
        "1324823400.0",
        "2011-12-25T14:30:00Z",
        "2011-12-25 14:30:00.000",
        "2011-12-25T15:30:00+01:00",
        "2011-12-25 09:30:00-0500",
        "2011-12-25 14:30:00 UTC",
        "2011/12/25 14:30",
        "25/12/2011 14:30",
        "25.12.11 14:30",
        "12/25/2011 2:30 PM",
        "25-Dec-2011 14:30",
        "December 25th, 2011 at 2:30 p.m.",
        "Sun, 25 Dec 2011 14:30:00 GMT",
        "Sun Dec 25 14:30:00 +0000 2011",
    ],
)
def test_the_usual_spellings_give_one_moment(column, spelling):
    assert column("timestamp", spelling) == ["2011-12-25T14:30:00Z"]


@pytest.mark.parametrize(
    ("cells", "date_format", "first"),
    [
        (["01/02/2011", "25/12/2011"], None, "2011-02-01"),
        (["01/02/2011", "12/25/2011"], None, "2011-01-02"),
        (["01.02.2011"], None, "2011-02-01"),
        (["20110201"], None, "2011-02-01"),
        (["01/02/2011"], "day-first", "2011-02-01"),
        (["01/02/2011"], "month-first", "2011-01-02"),
        (["40575"], "excel", "2011-02-01"),
        (["11.02.01"], "%y.%m.%d", "2011-02-01"),
    ],
)
def test_the_column_or_the_flag_decides_the_order_of_a_date(column, cells, date_format, first):
    assert column("timestamp", *cells, date_format=date_format)[0] == f"{first}T00:00:00Z"


@pytest.mark.parametrize("cells", [["01/02/2011"], ["12/25/2011", "25/12/2011"], ["40575.5"]])
def test_an_ambiguous_date_is_never_guessed_nor_skipped(column, cells):
    with pytest.raises(InvalidInput, match=r"line 2: timestamp is .*--date-format"):
        column("timestamp", *cells, skip_bad_rows=True)


@pytest.mark.parametrize(
    ("role", "cell", "cause"),
    [
        ("item_id", "1.23457E+14", "a spreadsheet has rounded"),
        ("item_id", "x" * 257, "256 bytes"),
        ("item_id", "", "an id is needed"),
        ("user_id", "..", "cannot be empty"),
        ("type", "bought", "unknown event type"),
        ("value", "inf", "not a number"),
        ("value", "1e9", "must lie within"),
        ("timestamp", "2099-01-01 00:00:00", "5 minutes ahead"),
        ("timestamp", "4070908800", "5 minutes ahead"),
        ("timestamp", "2011-02-30 10:00:00", "ISO 8601"),
        ("timestamp", "2011-12-25 14:30 EST", "ISO 8601"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_value_is_refused_with_its_line_and_cause(column, role, cell, cause):
    with pytest.raises(InvalidInput, match=f"line 2: {role} is .*{cause}"):
        column(role, cell)
