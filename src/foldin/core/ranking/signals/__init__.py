"""The signals that the ranker combines: one for each component, and three that need no model."""

from importlib import import_module

from foldin.core.model.model import COMPONENTS
from foldin.core.model.ranker import Ranker
from foldin.core.ranking.signals.base import Signal
from foldin.core.ranking.signals.counts import COUNTS
from foldin.core.ranking.signals.history import REPEATS, USER

_OF_COMPONENTS = [import_module(f"{__name__}.{kind.name}").SIGNAL for kind in COMPONENTS]
_ALL: list[Signal] = [*_OF_COMPONENTS, REPEATS, COUNTS, USER]

CACHEABLE = tuple(signal for signal in _ALL if signal.reason == "history")
UNCACHED = tuple(signal for signal in _ALL if signal not in CACHEABLE)
SIGNALS = CACHEABLE + UNCACHED
FEATURES = tuple(name for signal in SIGNALS for name in signal.features)

DEFAULT_RANKER = Ranker.fixed(
    -8.0, **{name: weight for each in SIGNALS for name, weight in each.default_weights.items()}
).for_features(FEATURES)
"""Serves where there was too little data to learn a ranker."""
