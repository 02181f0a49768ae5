"""The signals that the ranker blends. Its weights go by their names."""

from core.ranking.signals import content, counts, neighbours, own, picking, rating

SIGNALS = (
    picking.PICKING,
    neighbours.EASE,
    neighbours.TOGETHER,
    content.CONTENT,
    rating.RATING,
    counts.COUNTS,
    own.REPEATS,
    own.USER,
)
NAMES = tuple(name for signal in SIGNALS for name in signal.names)
