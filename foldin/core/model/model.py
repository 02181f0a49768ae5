"""One published version. It never changes, and it names no user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from foldin.core.model.bias_svd import BiasSvd
from foldin.core.model.codec import UNSAVED, assemble, flatten
from foldin.core.model.content import Content
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.neighbours import Neighbours
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Floats, Mask, frozen
from foldin.core.numeric.kernel import kernel


@dataclass(frozen=True, eq=False)
class Model:
    popularity: Floats
    """By code, how many users had picked each item at training."""
    als: ImplicitAls
    cooccurrence: Neighbours
    """What is picked close in time to an item."""
    ease: Neighbours
    """What an item predicts that the rest of a history does not."""
    bias_svd: BiasSvd | None = None
    content: Content = field(default_factory=Content)
    ranker: Ranker | None = None
    """None where there was too little data to learn one."""
    version: str | None = field(default=None, metadata=UNSAVED)
    revision: int = field(default=0, metadata=UNSAVED)
    """Counts the times that items were placed or described anew in this version."""
    placed: Mapping[int, object] = field(default_factory=dict, metadata=UNSAVED)
    """The first picks that this edition has taken in."""

    def is_new(self, items: Codes) -> Mask:
        """Whether nobody had picked each item at training."""
        return _is_new(frozen(self.popularity), items)

    def has_new(self, items: Codes) -> bool:
        return bool(np.count_nonzero(self.is_new(items)))

    def to_arrays(self) -> dict[str, Array]:
        return {_renamed(name, _STORED): array for name, array in flatten(self).items()}

    @classmethod
    def from_arrays(cls, version: str | None, arrays: Mapping[str, Array]) -> Model:
        own = [(b, a) for a, b in _STORED]
        arrays = {_renamed(name, own): array for name, array in arrays.items()}
        return replace(assemble(cls, arrays), version=version)


_STORED = [
    ("als.", "picking."),
    ("bias_svd.", "rating."),
    ("cooccurrence.", "together."),
    ("content.idf", "content.rarity"),
]


def _renamed(name: str, pairs: list[tuple[str, str]]) -> str:
    return next((new + name[len(old) :] for old, new in pairs if name.startswith(old)), name)


@kernel
def _is_new(popularity: Floats, items: Codes) -> Mask:
    return np.array([not (0 <= item < len(popularity) and popularity[item] > 0) for item in items])


def _untrained() -> Model:
    nothing = np.zeros(0, np.float32)
    nobody = Neighbours(np.zeros(1, np.int64), NO_CODES, nothing)
    zero = np.zeros((1, 1), np.float32)
    picking = ImplicitAls(ItemVectors(zero), user_whitening=zero, confidence=1.0)
    return Model.from_arrays(None, Model(nothing, picking, nobody, nobody).to_arrays())


NO_MODEL = _untrained()
"""Serves until the first training."""
