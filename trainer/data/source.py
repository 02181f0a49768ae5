"""Where a training gets its records, and where it leaves what it made of each user."""

from typing import Protocol

from foldin.core.model.model import Model
from foldin.trainer.data.dataset import PartitionedDataset


class Source(Protocol):
    writes: int | None
    """After `read`: the store's count of writes, if the records came from there."""

    def read(self) -> PartitionedDataset: ...

    def publish_vectors(self, dataset: PartitionedDataset, model: Model, version: str) -> None: ...
