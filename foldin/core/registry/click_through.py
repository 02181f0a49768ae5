"""How each model version does with real users: lists served, and the picks that they led to."""

import math
from collections.abc import Mapping
from typing import Literal, TypedDict

Audience = Literal["users", "anonymous"]
"""Counted apart, because only lists that name a user are split between versions."""
Counted = Literal["lists", "picks"]

_Z = 1.96  # 95% of a normal distribution lies within this many deviations


class ClickThrough(TypedDict):
    """`rate` is picks per list, and `low` and `high` bound it with 95% confidence."""

    lists: int
    picks: int
    rate: float | None
    low: float | None
    high: float | None


def counter_name(version: str, audience: Audience, counted: Counted) -> str:
    return f"{version}/{audience}/{counted}"


def click_through(counts: Mapping[str, int], version: str, audience: Audience) -> ClickThrough:
    """A list can lead to several picks, so the interval is the score interval of a Poisson rate:

    (x + z²/2 ± z·√(x + z²/4)) / n, for x picks from n lists.
    """
    lists = counts.get(counter_name(version, audience, "lists"), 0)
    picks = counts.get(counter_name(version, audience, "picks"), 0)
    if not lists:
        return ClickThrough(lists=0, picks=picks, rate=None, low=None, high=None)
    centre, margin = picks + _Z**2 / 2, _Z * math.sqrt(picks + _Z**2 / 4)
    low, high = max(centre - margin, 0) / lists, (centre + margin) / lists
    return ClickThrough(lists=lists, picks=picks, rate=picks / lists, low=low, high=high)
