"""Where a training gets its records, and where it leaves what it computed of each user."""

from abc import ABC, abstractmethod

from foldin.core.model.model import Model
from foldin.trainer.data.dataset import PartitionedDataset


class Source(ABC):
    """`pipeline.train` calls the methods in this order. `load` only reads; the others may write."""

    writes: int | None = None
    """The store's count of writes at `load`, if the records came from the store."""

    def expire_events(self) -> None:  # noqa: B027 (optional)
        """Delete the events that are past the `retention` setting."""

    def register_items(self) -> None:  # noqa: B027 (optional)
        """Add the records' items to the store's catalogue, so that each has a code."""

    @abstractmethod
    def load(self) -> PartitionedDataset:
        """Read the histories and the catalogue."""

    @abstractmethod
    def publish_counts(self, dataset: PartitionedDataset) -> None:
        """Give the workers popularity and trending as counted from the loaded histories.

        This cannot wait for the fit: workers replay the feed from the load on, and it is bounded.
        """

    def publish_vectors(self, dataset: PartitionedDataset, model: Model, version: str) -> None:  # noqa: B027
        """Store each user's vector, so that workers need not fold them in."""
