"""Ids and times: what makes them valid, by HTTP or from a file, and the clock."""

import re
import threading
import time
from datetime import UTC, datetime, timedelta

from foldin.core.errors import InvalidInput

MAX_ID_BYTES = 256
ID_FORMS = "text or a whole number"
TIME_FORMS = "ISO 8601, or Unix seconds or milliseconds"

# Times are microseconds since 1970.
MILLISECOND = 1_000
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NO_TIME = -(2**62)
"""The time of a file's row that has none: older than any timed record."""
MAX_CLOCK_SKEW = 5 * MINUTE
MILLISECONDS_FROM = 1e11
"""A Unix time this large is in milliseconds: as seconds it would lie past the year 5000."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONELESS_EPOCH = _EPOCH.replace(tzinfo=None)  # printing a zone takes longer than the rest
_EARLIEST, _LATEST = -25_567 * DAY, 2_932_897 * DAY - 1  # the years 1900 and 9999
CONTROL_OR_SURROGATE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def parse_id(value: object) -> str:
    """Validate an id and return it as text. `7` and `"7"` are one id."""
    if isinstance(value, str) and 2 < len(value) <= MAX_ID_BYTES // 4 and value.isprintable():
        return value  # a fast path, since a request may hold thousands
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInput(f"an id must be {ID_FORMS}")
    text = str(value)
    if text in ("", ".", ".."):
        raise InvalidInput("an id cannot be empty, '.' or '..'")
    if CONTROL_OR_SURROGATE.search(text):
        raise InvalidInput("an id cannot hold control characters or broken Unicode")
    if len(text.encode()) > MAX_ID_BYTES:
        raise InvalidInput(f"an id cannot be longer than {MAX_ID_BYTES} bytes")
    return text


def parse_time(value: object) -> int:
    """Parse ISO 8601 (UTC unless it has an offset), or Unix seconds or milliseconds."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value)
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
            parsed = elapsed // timedelta(microseconds=1)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            parsed = round(value * (MILLISECOND if abs(value) >= MILLISECONDS_FROM else SECOND))
        else:
            raise ValueError(value)
    except ValueError, OverflowError:
        raise InvalidInput(f"a time must be {TIME_FORMS}") from None
    if not _EARLIEST <= parsed <= _LATEST:
        raise InvalidInput("a time must lie between the years 1900 and 9999")
    return parsed


def parse_record_time(value: object) -> int:
    """Parse the time of a rating or an event, which may be at most `MAX_CLOCK_SKEW` ahead."""
    parsed = parse_time(value)
    if parsed > now() + MAX_CLOCK_SKEW:
        raise InvalidInput("a timestamp cannot be more than 5 minutes ahead")
    return parsed


def format_time(moment: int) -> str | None:
    """Format a time as ISO 8601 in UTC. `NO_TIME` gives None."""
    if moment == NO_TIME:
        return None
    return f"{(_ZONELESS_EPOCH + timedelta(0, 0, moment)).isoformat()}Z"


def now() -> int:
    """The current time, in microseconds since 1970."""
    return time.time_ns() // 1000


class _UniqueClock:
    def __init__(self) -> None:
        self._last = 0
        self._lock = threading.Lock()

    def __call__(self) -> int:
        with self._lock:
            self._last = max(self._last + 1, now())
            return self._last


stamp = _UniqueClock()
"""Like `now`, but never the same twice, so two clicks in one batch are not taken for a retry."""
