"""How a store reports that it has lost changes to the catalogue, as Redis can in a failover."""

from collections.abc import Callable

from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import ItemPage

TOMBSTONE = b""
"""The document of a lost item. It keeps the code taken, since histories may still hold it."""


class CatalogueDataLoss(StoreUnavailable):
    """The store has lost item writes that this process had read.

    The process may hold codes that the store lacks, or has given to other items. So reading
    revisions and items, and writing users, all fail until `recover(adopt)` has run. That passes
    `adopt` the whole catalogue, with no fewer codes than this process has seen.
    """

    def __init__(self, recover: Callable[[Callable[[ItemPage], None]], None]) -> None:
        super().__init__("the store has lost its latest changes to items, as in a failover: retry")
        self.recover = recover
