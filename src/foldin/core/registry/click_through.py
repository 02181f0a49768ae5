"""Click-through by model version: positive interactions per list served.

Replies and stored counters call these interactions `picks`.
"""

import math
from collections.abc import Mapping
from typing import Literal

from foldin.client.replies import ClickThrough

Audience = Literal["users", "anonymous"]
"""Counted apart, because only lists that name a user are split between versions."""
Counted = Literal["lists", "picks"]

_Z = 1.96  # 95% of a normal distribution lies within this many deviations


def counter_name(version: str, audience: Audience, counted: Counted) -> str:
    return f"{version}/{audience}/{counted}"


def click_through(counts: Mapping[str, int], version: str, audience: Audience) -> ClickThrough:
    """A version's click-through rate, with a 95% confidence interval.

    A list can lead to several positive interactions, so this is the score interval of a Poisson
    rate. For x interactions from n lists:

    (x + z²/2 ± z·√(x + z²/4)) / n
    """
    lists = counts.get(counter_name(version, audience, "lists"), 0)
    picks = counts.get(counter_name(version, audience, "picks"), 0)
    if not lists:
        return ClickThrough(lists=0, picks=picks, rate=None, low=None, high=None)
    centre, margin = picks + _Z**2 / 2, _Z * math.sqrt(picks + _Z**2 / 4)
    low, high = max(centre - margin, 0) / lists, (centre + margin) / lists
    return ClickThrough(lists=lists, picks=picks, rate=picks / lists, low=low, high=high)
