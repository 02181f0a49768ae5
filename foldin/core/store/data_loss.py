"""What follows when a store has lost changes to the catalogue, as Redis can in a failover."""

from collections.abc import Callable

from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import ItemPage

TOMBSTONE = b""
"""The document of a code whose item was lost. The code stays taken: histories may still hold it."""


class CatalogueDataLoss(StoreUnavailable):
    """This process may hold codes that the store lacks, or has given to other items.

    The store refuses it revisions, items and writes to users until `recover(adopt)` has run, which
    hands `adopt` the whole catalogue, with no fewer codes than this process has seen.
    """

    def __init__(self, recover: Callable[[Callable[[ItemPage], None]], None]) -> None:
        super().__init__("the store has lost its latest changes to items, as in a failover: retry")
        self.recover = recover
