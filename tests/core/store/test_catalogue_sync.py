from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.live.live import Live
from foldin.core.store.base import ITEMS_PER_PAGE
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter


def test_a_sync_applies_all_earlier_changes_and_ends_while_an_import_goes_on(store, settings):
    writer = StoreWriter(Replica(store), settings.types)
    writer.item_codes([f"item {number}" for number in range(ITEMS_PER_PAGE + 1)])
    last, edits = f"item {ITEMS_PER_PAGE}", iter(range(10))

    class Slow(Catalogue):
        def update(self, changed, version):
            super().update(changed, version)
            edit = next(edits)
            writer.edit_items({last: lambda _: Item(last, 0, {"edit": edit})})

    replica = Replica(store, Live(Slow()))
    replica.sync_catalogue()
    assert replica.live.catalogue.items[-1].item_id == last
    assert replica.live.catalogue.version == ITEMS_PER_PAGE + 1
