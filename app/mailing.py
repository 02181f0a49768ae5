"""Makes lists without the HTTP service, and writes them as JSON Lines or CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

import msgspec

from foldin.app.schemas.options import PersonalOptions
from foldin.app.schemas.replies import ItemList, ListedItem
from foldin.app.serving.attribute_view import AttributeView
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.lists import ListMaker
from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.live.live import Live
from foldin.core.settings import Settings
from foldin.core.store.base import Store, StoredUser
from foldin.core.store.replica import Replica

UserItemList = tuple[str, ItemList]
"""A user's id, and their list."""

_HTTP_ONLY_FIELDS = ("request_id", "next_cursor")
_FORMULA = re.compile(r"\s*[=+\-@]")


class Mailing:
    """Makes the same lists as the service, without counting them as served or caching users."""

    def __init__(self, store: Store, settings: Settings, options: PersonalOptions) -> None:
        self._replica = Replica(store, Live(Catalogue(settings.item_lifetime, lazy=True)))
        self._split = Deployments(self._replica, settings, warm=False).split
        self._lists = ListMaker(self._replica.live, settings)
        self._options = options

    def of_user(self, user_id: str) -> ItemList:
        ((_, items),) = self._lists_for(self._replica.store.read_users([user_id]))
        return items

    def of_all_users(self) -> Iterator[UserItemList]:
        for page in self._replica.store.scan_users():
            yield from self._lists_for(page)

    def _lists_for(self, users: list[StoredUser]) -> Iterator[UserItemList]:
        self._replica.sync_catalogue()
        for stored in users:
            model = self._split.deployment_for(stored.user_id).model
            items = self._lists.make(model, CachedUser(stored), self._options, AttributeView(), "")
            yield stored.user_id, items


def as_json(user_id: str, items: ItemList) -> str:
    fields = {name: value for name, value in items.items() if name not in _HTTP_ONLY_FIELDS}
    return msgspec.json.encode({"user_id": user_id, **fields}).decode()


def write_json_lines(lists: Iterable[UserItemList], file: TextIO) -> None:
    file.writelines(f"{as_json(user_id, items)}\n" for user_id, items in lists)


def write_csv(lists: Iterable[UserItemList], options: PersonalOptions, file: TextIO) -> None:
    """Writes a row per item. Text that a spreadsheet would run as a formula gets a leading `'`."""
    writer = csv.writer(file)
    writer.writerow(map(_escape_formula, ["user_id", *column_names(options)]))
    for user_id, items in lists:
        writer.writerows(map(_escape_formula, [user_id, *row]) for row in rows_of(items, options))


def column_names(options: PersonalOptions) -> list[str]:
    names = ["rank", "item_id", "score", "predicted_rating"]
    names += ["explored"] * bool(options.explore) + ["because"] * options.explain
    return names + ["attributes" if name == "*" else name for name in options.fields]


def rows_of(items: ItemList, options: PersonalOptions) -> Iterator[list[Any]]:
    for rank, item in enumerate(items["items"], 1):
        row: list[Any] = [rank, item["item_id"], item["score"], item["predicted_rating"]]
        if options.explore:
            row.append(item.get("explored", False))
        if options.explain:
            row.append(_because(item))
        yield row + [_attribute(item["attributes"], name) for name in options.fields]


def _because(item: ListedItem) -> str:
    because = item.get("because")
    return "" if because is None else "|".join(because["items"]) or because["reason"]


def _attribute(attributes: Mapping[str, object], name: str) -> object:
    if name == "*":
        return msgspec.json.encode(attributes).decode()
    value = attributes.get(name)
    return "|".join(map(str, value)) if isinstance(value, list) else value


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
