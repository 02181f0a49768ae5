"""The signals that the ranker blends. Its weights go by their names."""

from core.ranking.signals import content, counts, neighbours, own, picking, rating

FROM_HISTORY = (picking.PICKING, neighbours.EASE, neighbours.TOGETHER, content.CONTENT, own.REPEATS)
"""These read only the profile and the model, so a hot user can remember what they said."""
OTHERS = (rating.RATING, counts.COUNTS, own.USER)
SIGNALS = FROM_HISTORY + OTHERS
NAMES = tuple(name for signal in SIGNALS for name in signal.names)
