"""Lengths of time as people write them: `90s`, `15m`, `12h`, `30d`."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator

from foldin.core.errors import InvalidInput

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_DURATION = re.compile(r"([0-9]{1,7}(?:\.[0-9]{1,3})?)([smhd])")


def parse_duration(text: str) -> timedelta:
    """Parse a number above zero and a unit: s, m, h or d."""
    match = _DURATION.fullmatch(text)
    if not match or not float(match[1]):
        raise InvalidInput(
            f"{text!r} is not a duration: give a number above zero and a unit, "
            "as in 90s, 15m, 12h or 30d"
        )
    return timedelta(**{_UNITS[match[2]]: float(match[1])})


def microseconds(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1)


def _setting(value: object) -> timedelta:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


Duration = Annotated[timedelta, BeforeValidator(_setting)]
"""The type of a setting that is a duration."""
