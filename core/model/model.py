"""One published version. It never changes, and it names no user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import NO_CODES, Array, Codes, Floats, Mask, frozen
from core.kernel import kernel
from core.model.codec import UNSAVED, assemble, flatten
from core.model.content import ContentHead
from core.model.item_vectors import ItemVectors
from core.model.neighbours import Neighbours
from core.model.picking import PickingHead
from core.model.ranker import Ranker
from core.model.rating import RatingHead


@dataclass(frozen=True, eq=False)
class Model:
    popularity: Floats
    """By code, how many users had picked each item at training."""
    picking: PickingHead
    together: Neighbours
    """What is picked close in time to an item."""
    ease: Neighbours
    """What an item predicts that the rest of a history does not."""
    rating: RatingHead | None = None
    content: ContentHead = field(default_factory=ContentHead)
    ranker: Ranker | None = None
    """None where there was too little data to learn one."""
    version: str | None = field(default=None, metadata=UNSAVED)
    edition: int = field(default=0, metadata=UNSAVED)
    """Counts the times that items were placed or described anew in this version."""
    placed: Mapping[int, object] = field(default_factory=dict, metadata=UNSAVED)
    """The first picks that this edition has taken in."""

    def is_new(self, items: Codes) -> Mask:
        """Whether nobody had picked each item at training."""
        return _is_new(frozen(self.popularity), items)

    def has_new(self, items: Codes) -> bool:
        return bool(np.count_nonzero(self.is_new(items)))

    def to_arrays(self) -> dict[str, Array]:
        return flatten(self)

    @classmethod
    def from_arrays(cls, version: str | None, arrays: Mapping[str, Array]) -> Model:
        return replace(assemble(cls, arrays), version=version)


@kernel
def _is_new(popularity: Floats, items: Codes) -> Mask:
    return np.array([not (0 <= item < len(popularity) and popularity[item] > 0) for item in items])


def _untrained() -> Model:
    nothing = np.zeros(0, np.float32)
    nobody = Neighbours(np.zeros(1, np.int64), NO_CODES, nothing)
    zero = np.zeros((1, 1), np.float32)
    picking = PickingHead(ItemVectors(zero), user_whitening=zero, confidence=1.0)
    return Model.from_arrays(None, Model(nothing, picking, nobody, nobody).to_arrays())


NO_MODEL = _untrained()
"""Serves until the first training."""
