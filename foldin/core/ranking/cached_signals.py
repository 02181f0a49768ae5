"""Spares a returning user the work that depends only on their history and the model.

The profile keeps what those signals last proposed and scored. Eligibility, trending and the ranker
are applied anew each time, so a list is the same whether that memo is full or empty.
"""

import threading
from functools import partial

import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Floats, Mask
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import first_eligible
from foldin.core.ranking.eligibility import Without
from foldin.core.ranking.ensemble import SHORT_LIST, Ensemble, distinct
from foldin.core.ranking.signals.base import Context, Scorer, Signal

_ENOUGH = 0.75
"""The share of the usual candidates that must be eligible for them to serve."""
_MAX_SCORED = 300

_room = threading.local()


def remembered(signals: tuple[Signal, ...]) -> Signal:
    """The signals as one. None of them may read `Live`."""
    names = tuple(name for signal in signals for name in signal.names)
    return Signal(names, partial(_Remembered, signals), SHORT_LIST, "history")


class _Remembered(Scorer):
    __slots__ = ("_bound", "_context", "_memo", "_signals")

    def __init__(self, signals: tuple[Signal, ...], context: Context) -> None:
        self._signals, self._context = signals, context
        self._bound: Ensemble | None = None
        self._memo = context.profile.memo.of_revision(context.model.revision)

    def best(self, eligible: Mask, count: int) -> Codes:
        if count == SHORT_LIST:
            usual = self._usual(len(eligible), _holds_any(eligible, self._context.profile.seen))
            found = first_eligible(usual, eligible, len(usual))
            if len(found) >= _ENOUGH * len(usual):
                return found
        return distinct(self._blend().propose(eligible, count))

    def score(self, items: Codes, out: Floats) -> None:
        memo = self._memo
        if not _look_up(memo.items, memo.scores, items, out):
            out[:] = self._blend().measure(items)
            if len(items) <= _MAX_SCORED:
                memo.items, memo.scores = items.copy(), _up_to_last_nonzero_row(out)

    def shares(self, items: Codes, slopes: Floats) -> Floats:
        return self._blend().shares(items, slopes)

    def _usual(self, size: int, with_seen: bool) -> Codes:
        """The candidates for a short list, if every item were available."""
        memo = self._memo
        if memo.with_seen != with_seen:
            seen = NO_CODES if with_seen else self._context.profile.seen
            with Without(_everything(size), seen) as allowed:
                memo.proposed = distinct(self._blend().propose(allowed, SHORT_LIST))
            memo.with_seen = with_seen
        return memo.proposed

    def _blend(self) -> Ensemble:
        if self._bound is None:
            self._bound = Ensemble(self._signals, self._context)
        return self._bound


def _everything(size: int) -> Mask:
    """A thread reuses one mask, since filling a million places takes longer than the search."""
    mask: Mask | None = getattr(_room, "everything", None)
    if mask is None or len(mask) != size:
        mask = _room.everything = np.ones(size, np.bool_)
    return mask


@kernel
def _holds_any(mask: Mask, codes: Codes) -> bool:
    found = False
    for code in codes:
        found |= 0 <= code < len(mask) and mask[code]
    return found


@kernel
def _look_up(known: Codes, scores: Floats, items: Codes, out: Floats) -> bool:
    """Whether it knows all the items. Both sets are sorted."""
    place = 0
    for column, item in enumerate(items):
        while place < len(known) and known[place] < item:
            place += 1
        if place == len(known) or known[place] != item:
            return False
        for row in range(len(scores)):
            out[row, column] = scores[row, place]
    return True


@kernel
def _up_to_last_nonzero_row(scores: Floats) -> Floats:
    rows = len(scores)
    while rows and not scores[rows - 1].any():
        rows -= 1
    return scores[:rows].copy()
