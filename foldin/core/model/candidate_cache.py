"""What a profile remembers from one list to the next. `core.ranking.remembered` fills it."""

import msgspec
import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Floats

_NO_SCORES = np.zeros((0, 0), np.float32)


class CandidateCache(msgspec.Struct, eq=False, gc=False):
    """What the signals from the history last proposed and scored, under one edition of a model."""

    revision: int = 0
    with_seen: bool | None = None
    proposed: Codes = NO_CODES
    items: Codes = NO_CODES
    scores: Floats = _NO_SCORES

    def of_revision(self, revision: int) -> CandidateCache:
        if revision != self.revision:
            self.revision, self.with_seen = revision, None
            self.proposed, self.items, self.scores = NO_CODES, NO_CODES, _NO_SCORES
        return self
