"""Some signals, at work on one list."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.ranking.signals.base import Context, Signal

SHORT_LIST = 20


class Ensemble:
    def __init__(self, signals: tuple[Signal, ...], context: Context) -> None:
        self.signals, self.rows = signals, _rows_of(signals)
        self.scorers = [signal.bind(context) for signal in signals]
        self._history_length = len(context.profile.items)

    def propose(self, eligible: Mask, k: int) -> list[Codes]:
        """Each signal's candidates for a list of `k`."""
        extra = max(k - SHORT_LIST, 0)
        return [
            scorer.best(eligible, signal.proposes + extra)
            for signal, scorer in zip(self.signals, self.scorers, strict=True)
            if signal.proposes
        ]

    def measure(self, items: Codes) -> Floats:
        """A row for each of the signals' names, and a column for each item. Items are sorted."""
        measured = np.zeros((self.rows[-1].stop, len(items)), np.float32)
        for rows, scorer in zip(self.rows, self.scorers, strict=True):
            scorer.score(items, measured[rows])
        return measured

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        """What each item of the history (a column) adds to each item (a row), over all signals."""
        shares = np.zeros((len(items), self._history_length), np.float32)
        for rows, scorer in zip(self.rows, self.scorers, strict=True):
            if (part := scorer.shares(items, slopes[rows])) is not None and part.size:
                shares[:, -part.shape[1] :] += part
        return shares


@cache
def _rows_of(signals: tuple[Signal, ...]) -> list[slice]:
    ends = accumulate((len(signal.names) for signal in signals), initial=0)
    return [slice(start, end) for start, end in pairwise(ends)]


def distinct(proposals: Sequence[Codes]) -> Codes:
    """Sorted. `np.unique` costs several times this on a few hundred codes."""
    codes = np.concatenate([NO_CODES, *proposals])
    codes.sort()
    return codes[: _drop_repeats(codes)].copy()


@kernel
def _drop_repeats(codes: Codes) -> int:
    kept, last = 0, -1
    for code in codes:
        codes[kept] = code
        kept, last = kept + (code != last), code
    return kept
