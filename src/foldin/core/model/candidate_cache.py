"""What a profile keeps from one list to the next. `ranking.cached_signals` reads and fills it."""

import msgspec
import numpy as np

from foldin.core.numeric.arrays import NO_CODES, Codes, Floats

_NO_FEATURES = np.zeros((0, 0), np.float32)


class CandidateCache(msgspec.Struct, eq=False, gc=False):
    """One user's candidates and their features, under one revision of a model."""

    revision: int = 0
    candidates: Codes = NO_CODES
    with_seen: bool | None = None
    """Whether `candidates` were retrieved with the user's seen items allowed. None if not yet."""
    items: Codes = NO_CODES
    features: Floats = _NO_FEATURES
    """A column for each of the sorted `items`. Trailing rows of zeros are left out."""

    def clear_unless(self, revision: int) -> None:
        """Empty the cache if it was filled under another revision."""
        if revision != self.revision:
            self.revision, self.candidates, self.with_seen = revision, NO_CODES, None
            self.items, self.features = NO_CODES, _NO_FEATURES
