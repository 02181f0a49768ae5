"""A ranker with its signals, at work on one list."""

import numpy as np

from core.arrays import NO_CODES, Codes, Floats, Mask
from core.model.ranker import Ranker
from core.ranking.signals import SIGNALS
from core.ranking.signals.base import Context

_SHORT_LIST = 30


class Blend:
    def __init__(self, ranker: Ranker, context: Context) -> None:
        self.ranker = ranker
        self.signals = [SIGNALS[name] for name in ranker.signals.tolist()]
        self.scorers = [signal.bind(context) for signal in self.signals]

    def propose(self, eligible: Mask, k: int) -> Codes:
        """Sorted candidates for a list of `k`. A signal that stands alone always proposes."""
        extra = max(k - _SHORT_LIST, 0)
        if len(self.scorers) == 1:
            return np.sort(self.scorers[0].best(eligible, 200 + extra))
        proposals = [
            scorer.best(eligible, signal.proposes + extra)
            for signal, scorer in zip(self.signals, self.scorers, strict=True)
            if signal.proposes
        ]
        return distinct(np.concatenate([NO_CODES, *proposals]))

    def measure(self, items: Codes) -> Floats:
        """A row for each signal and a column for each item."""
        measured = np.empty((len(self.scorers), len(items)), np.float32)
        for row, scorer in enumerate(self.scorers):
            measured[row] = scorer.score(items)
        return measured


def distinct(codes: Codes) -> Codes:
    """`np.unique`, at a fraction of its cost on a few hundred codes."""
    codes = np.sort(codes)
    first = np.ones(len(codes), np.bool_)
    np.not_equal(codes[1:], codes[:-1], out=first[1:])
    return codes[first]
