"""What a profile remembers from one list to the next. `core.ranking.remembered` fills it."""

import numpy as np

from core.arrays import NO_CODES

_NO_SCORES = np.zeros((0, 0), np.float32)


class Memo:
    """What the signals from the history last proposed and scored, under one edition of a model."""

    __slots__ = ("edition", "items", "proposed", "scores", "with_seen")

    def __init__(self) -> None:
        self._forget(edition=0)

    def of_edition(self, edition: int) -> "Memo":
        if edition != self.edition:
            self._forget(edition)
        return self

    def _forget(self, edition: int) -> None:
        self.edition = edition
        self.with_seen: bool | None = None
        self.proposed, self.items, self.scores = NO_CODES, NO_CODES, _NO_SCORES
