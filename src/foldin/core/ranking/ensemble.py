"""Several signals, bound to one list and used as one."""

from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.ranking.signals.base import Context, Signal

SHORT_LIST = 20
"""For a longer list, each signal retrieves one more candidate for each further item."""


class Ensemble:
    def __init__(self, signals: tuple[Signal, ...], context: Context) -> None:
        self.signals, self._rows = signals, _feature_rows(signals)
        self._scorers = [signal.bind(context) for signal in signals]
        self._history_length = len(context.profile.items)

    def retrieve(self, eligible: Mask, k: int) -> list[Codes]:
        """Each signal's candidates for a list of `k`."""
        extra = max(k - SHORT_LIST, 0)
        return [
            scorer.retrieve(eligible, signal.candidates + extra)
            for signal, scorer in zip(self.signals, self._scorers, strict=True)
            if signal.candidates
        ]

    def features(self, items: Codes) -> Floats:
        """A row for each feature of the signals, and a column for each of the sorted items."""
        features = np.zeros((self._rows[-1].stop, len(items)), np.float32)
        for rows, scorer in zip(self._rows, self._scorers, strict=True):
            scorer.features(items, features[rows])
        return features

    def attributions(self, items: Codes, slopes: Floats) -> Floats:
        """What each item of the history (a column) adds to each item's logit (a row)."""
        total = np.zeros((len(items), self._history_length), np.float32)
        for rows, scorer in zip(self._rows, self._scorers, strict=True):
            if (part := scorer.attributions(items, slopes[rows])) is not None and part.size:
                total[:, -part.shape[1] :] += part
        return total


@cache
def _feature_rows(signals: tuple[Signal, ...]) -> list[slice]:
    ends = accumulate((len(signal.features) for signal in signals), initial=0)
    return [slice(start, end) for start, end in pairwise(ends)]
