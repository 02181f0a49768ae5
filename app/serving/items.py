"""Reading and changing the catalogue."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from foldin.app.schemas.replies import Accepted, Document, FoundItems
from foldin.app.schemas.writes import NamedItem
from foldin.app.serving.attribute_view import AttributeView
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.attributes import Changes, combine_changes, merge_attributes
from foldin.core.errors import DoesNotExist
from foldin.core.live.live import Live
from foldin.core.store.replica import Replica
from foldin.core.store.writer import ItemEdit, StoreWriter, updating_item


def present_code(live: Live, item_id: str) -> int:
    """An item's code. Raises `DoesNotExist` if the item is unknown or deleted."""
    with live.lock:
        code = live.catalogue.codes.get(item_id)
        if code is None:
            raise DoesNotExist(f"there is no item {item_id!r}")
        if live.catalogue.items[code].deleted:
            raise DoesNotExist(f"item {item_id!r} is deleted, and stays so until it is PUT again")
        return code


class ItemService:
    """The service's operations on items."""

    def __init__(self, replica: Replica, writer: StoreWriter) -> None:
        self._replica = replica
        self._live = replica.live
        self._writer = writer

    async def read(self, item_id: str, view: AttributeView) -> Document:
        await on_a_thread(self._replica.sync_catalogue)
        return self._visible(present_code(self._live, item_id), view)

    async def search(self, text: str, limit: int, view: AttributeView) -> FoundItems:
        view.check_name("title", "search by")
        await on_a_thread(self._replica.sync_catalogue)
        with self._live.lock:
            codes = self._live.catalogue.search(text, limit)
        return {"items": [self._visible(code, view) for code in codes.tolist()]}

    def _visible(self, code: int, view: AttributeView) -> Document:
        item = self._live.catalogue.items[code]
        return {"item_id": item.item_id, **view.select(item.attributes)}

    async def replace(self, item_id: str, attributes: Changes) -> Document:
        """Replace all of an item's attributes. No other write restores a deleted item."""
        kept = merge_attributes({}, attributes)
        await self._edit({item_id: lambda item: replace(item, attributes=kept, deleted=False)})
        return self._document(present_code(self._live, item_id))

    async def update(self, item_id: str, changes: Changes) -> Document:
        await self._edit({item_id: updating_item(changes)})
        return self._document(present_code(self._live, item_id))

    async def update_many(self, items: Sequence[NamedItem]) -> Accepted:
        changes = combine_changes((item.item_id, item.changes) for item in items)
        await self._edit({item_id: updating_item(each) for item_id, each in changes.items()})
        return {"accepted": len(items)}

    async def delete(self, item_id: str) -> None:
        await on_a_thread(lambda: self._writer.delete_item(item_id))

    async def _edit(self, edits: Mapping[str, ItemEdit]) -> None:
        await on_a_thread(lambda: self._writer.edit_items(edits))

    def _document(self, code: int) -> Document:
        item = self._live.catalogue.items[code]
        return {"item_id": item.item_id, **item.attributes}
