"""The signals that the ranker blends. Its weights go by their names."""

from foldin.core.ranking.signals import bias_svd, content, counts, history, implicit_als, neighbours

FROM_HISTORY = (
    implicit_als.PICKING,
    neighbours.EASE,
    neighbours.TOGETHER,
    content.CONTENT,
    history.REPEATS,
)
"""These read only the profile and the model, so a hot user can remember what they said."""
OTHERS = (bias_svd.RATING, counts.COUNTS, history.USER)
SIGNALS = FROM_HISTORY + OTHERS
NAMES = tuple(name for signal in SIGNALS for name in signal.names)
