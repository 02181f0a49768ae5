"""Every signal. A ranker's weights go by these names."""

import math

from core.live.trending import HALF_LIVES
from core.ranking.signals import content, counts, factors, neighbours, own
from core.ranking.signals.base import Signal

_ALL = [
    Signal("picking", factors.picking, 60, "history"),
    Signal("recent_picking", factors.recent_picking, 60, "history"),
    Signal("taste", factors.taste, 0, "history"),
    Signal("recent_taste", factors.recent_taste, 0, "history"),
    Signal("ease", neighbours.ease(math.inf), 60, "history"),
    Signal("recent_ease", neighbours.ease(4.0), 0, "history"),
    Signal("together_1", neighbours.together(0.7), 0, "history"),
    Signal("together", neighbours.together(4.0), 60, "history"),
    Signal("together_30", neighbours.together(30.0), 0, "history"),
    Signal("content", content.content, 30, "history"),
    Signal("any_content", content.any_content, 0, "history"),
    Signal("rating", factors.rating, 0, "rating"),
    Signal("quality", factors.quality, 0, "rating"),
    Signal("generosity", factors.generosity),
    *(
        Signal(f"trending_{half_life}", counts.trending(level), 60 * (level in (1, 3)), "trending")
        for level, half_life in enumerate(HALF_LIVES)
    ),
    Signal("popularity", counts.popularity, 0, "popular"),
    Signal("age", counts.age, 0, "new"),
    Signal("newest", counts.newest, 0, "new"),
    Signal("repeats", own.repeats, 60, "history"),
    Signal("last_picked", own.last_picked, 0, "history"),
    Signal("history_length", own.history_length),
    Signal("no_history", own.no_history),
    Signal("mainstream", own.mainstream),
]
SIGNALS = {signal.name: signal for signal in _ALL}
