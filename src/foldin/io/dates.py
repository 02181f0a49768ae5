"""Detects a column's date format, and converts its dates to ISO 8601."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from foldin.core.errors import InvalidInput
from foldin.io.table import Column, has_value, mostly

DAY_FIRST, MONTH_FIRST, UNIX, EXCEL = "day-first", "month-first", "unix", "excel"
_COMPACT = "%Y%m%d"

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)\b")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_EXCEL_DAYS = re.compile(r"[3-4]\d{4}([.,]\d+)?")  # from 1982 to 2036
_NUMBER = re.compile(r"-?\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(
    r"T?(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)? ?(?:(?P<offset>[-+]\d\d(?::?\d\d)?)(?: [A-Z]{3,5}$)?)?",
    re.IGNORECASE,
)
_FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(?<=\d)(?:st|nd|rd|th)")
_CLEAR_FORMS = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
_ORDERED_FORMS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y")}


def date_format(column: Column, given: str | None) -> str:
    """The one format of a whole column: the given one, or else the one that its dates show.

    `25/12/2011` shows the order of day and month, and `01/02/2011` does not. Raises if ambiguous.
    """
    if given is not None:
        if given not in (DAY_FIRST, MONTH_FIRST, UNIX, EXCEL) and "%" not in given:
            raise InvalidInput(
                "--date-format must be day-first, month-first, unix, excel, "
                "or a pattern such as %d.%m.%Y"
            )
        return given
    texts = list(filter(has_value, column.texts))
    if mostly(_COMPACT_DATE.fullmatch, texts):
        return _COMPACT
    if mostly(_EXCEL_DAYS.fullmatch, texts):
        question = "is that a spreadsheet's day number? Give --date-format excel or unix"
        raise column.ambiguous(next(filter(_EXCEL_DAYS.fullmatch, texts)), question)
    dates = [date for date in map(_DAY_AND_MONTH.match, texts) if date]
    day_first = [date.string for date in dates if int(date[1]) > 12 >= int(date[3])]
    month_first = [date.string for date in dates if int(date[3]) > 12 >= int(date[1])]
    if bool(day_first) != bool(month_first):
        return DAY_FIRST if day_first else MONTH_FIRST
    # Those who write dates with points put the day first.
    ambiguous = month_first or [d.string for d in dates if int(d[1]) != int(d[3]) and d[2] != "."]
    if ambiguous:
        question = "is the day or the month first? Give --date-format day-first or month-first"
        raise column.ambiguous(ambiguous[0], question)
    return DAY_FIRST


def normalize_date(text: str, form: str) -> str | float:
    """Convert a date to ISO 8601 or a Unix time, for `parse_time`.

    Text in no known spelling is returned as it is, for `parse_time` to accept or refuse.
    """
    try:
        if "%" in form:
            return datetime.strptime(text, form).isoformat()
        if _NUMBER.fullmatch(text):
            number = float(text.replace(",", "."))
            return _from_excel(number) if form == EXCEL else number
    except ValueError, OverflowError, re.error:
        raise InvalidInput(f"this is not a date of the form {form}") from None
    clock = _CLOCK.search(text)
    date = _iso_date(text.replace(clock[0], " ") if clock else text, form)
    if date is None:
        return text
    if clock is None:
        return date
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    return f"{date}T{hour:02}{clock['rest']}{clock['offset'] or ''}"


@lru_cache(maxsize=65_536)
def _iso_date(text: str, order: str) -> str | None:
    words = re.findall(r"[^\W\d_]+|\d+", _FILLER.sub(" ", text.lower()))
    spelled = " ".join(word if word.isdigit() else word[:3] for word in words)
    for form in (*_CLEAR_FORMS, *_ORDERED_FORMS.get(order, ())):
        with suppress(ValueError):
            return datetime.strptime(spelled, form).date().isoformat()
    return None


def _from_excel(days: float) -> str:
    return (datetime(1899, 12, 30) + timedelta(seconds=round(days * 86_400))).isoformat()
