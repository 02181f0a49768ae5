"""Users' taste vectors in a flat Faiss index."""

import faiss
import numpy as np

from foldin.core.numeric.arrays import Floats

_FIRST_CAPACITY = 1_024


class TasteIndex:
    """An inner-product index that reuses its slots, since removing from Faiss costs O(N).

    One thread at a time may change it. `search` may run meanwhile, because a Faiss index is never
    resized: growing makes a new one.
    """

    def __init__(self, size: int) -> None:
        self._free: list[int] = []
        self._user_ids: list[str | None] = []
        self._allocate(np.zeros((_FIRST_CAPACITY, size), np.float32))

    def add(self, user_id: str, taste: Floats) -> int:
        if not self._free:
            self._allocate(np.concatenate([self._tastes, np.zeros_like(self._tastes)]))
        slot = self._free.pop()
        self._user_ids[slot], self._tastes[slot] = user_id, taste
        return slot

    def remove(self, slot: int) -> None:
        self._user_ids[slot], self._tastes[slot] = None, 0
        self._free.append(slot)

    def search(self, taste: Floats, count: int) -> dict[str, float]:
        """The nearest users with a cosine above 0, nearest first."""
        index = self._index
        scores, slots = index.search(taste[None], min(count, index.ntotal))
        found = zip(slots[0].tolist(), scores[0].tolist(), strict=True)
        return {
            user_id: score
            for slot, score in found
            if score > 0 and (user_id := self._user_ids[slot]) is not None
        }

    def _allocate(self, tastes: Floats) -> None:
        index = faiss.IndexFlatIP(tastes.shape[1])
        index.add(tastes)
        self._free += reversed(range(len(self._user_ids), len(tastes)))
        self._user_ids += [None] * len(self._free)
        self._tastes = faiss.rev_swig_ptr(index.get_xb(), tastes.size).reshape(tastes.shape)
        self._index = index
