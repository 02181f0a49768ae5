"""Retries with exponential backoff. Every call is idempotent, so any may be repeated.

A user has one rating of an item, attributes are set and not added up, and deleting or merging twice
is the same as once. Only events add up, so each gets an id before its first attempt.
"""

import random
import secrets
from collections.abc import Mapping
from typing import Any

import httpx

from foldin.client.errors import Unavailable

FIRST_PAUSE = 0.2
MAX_PAUSE = 30
"""In seconds. If the service asks for more, the call fails at once."""

TRANSIENT_FAILURES = (Unavailable, httpx.RequestError)


def with_event_id(event: Mapping[str, Any]) -> Mapping[str, Any]:
    """Adds a random `event_id`, unless the event has one or a timestamp to deduplicate by."""
    if event.get("event_id") is None and event.get("timestamp") is None:
        return {**event, "event_id": secrets.token_hex(8)}
    return event


class Retries:
    """The retry budget and backoff of one call."""

    def __init__(self, limit: int) -> None:
        self._left = limit
        self._backoff = FIRST_PAUSE

    def pause_after(self, failure: Unavailable | httpx.RequestError) -> float:
        """Returns the seconds until the next attempt, or raises `Unavailable` if none is left."""
        error = failure if isinstance(failure, Unavailable) else _no_answer(failure)
        if self._left <= 0 or error.retry_after > MAX_PAUSE:
            raise error
        pause = error.retry_after + self._backoff * random.uniform(0.5, 1)
        self._left -= 1
        self._backoff = min(2 * self._backoff, MAX_PAUSE)
        return pause


def _no_answer(failure: httpx.RequestError) -> Unavailable:
    error = Unavailable(f"foldin did not answer: {failure!r}")
    error.__cause__ = failure
    return error
