from core.live.catalogue import Catalogue, Item
from core.live.live import Live
from core.store.base import ITEMS_PER_PAGE
from core.store.ledger import Ledger
from core.store.mirror import Mirror


def test_a_sync_takes_in_all_that_came_before_it_and_does_not_chase_an_import(store, settings):
    ledger = Ledger(Mirror(store), settings.types)
    ledger.item_codes([f"item {number}" for number in range(ITEMS_PER_PAGE + 1)])
    last, edits = f"item {ITEMS_PER_PAGE}", iter(range(10))

    class Slow(Catalogue):
        def update(self, changed, version):
            super().update(changed, version)
            edit = next(edits)
            ledger.edit_items({last: lambda _: Item(last, 0, {"edit": edit})})

    mirror = Mirror(store, Live(Slow()))
    mirror.sync_catalogue()
    assert mirror.live.catalogue.items[-1].item_id == last
    assert mirror.live.catalogue.version == ITEMS_PER_PAGE + 1
