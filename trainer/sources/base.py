"""Where a training gets its records, and where it leaves what it made of each user."""

from typing import Protocol

from core.model.model import Model
from trainer.dataset import SplitDataset


class Source(Protocol):
    writes: int | None
    """After `read`: the store's count of writes, if the records came from there."""

    def read(self) -> SplitDataset: ...

    def publish_vectors(self, dataset: SplitDataset, model: Model, version: str) -> None: ...
