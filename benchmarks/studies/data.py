"""The scorer's rows as the trainer's data sets, with no store between."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from benchmarks.score import Row
from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.data.event_types import DEFAULT_TYPE, EventTypes
from foldin.core.data.history import History, Record
from foldin.core.data.records import NO_TIME, SECOND
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import Dataset

TYPES = EventTypes()
Described = Mapping[str, dict[str, Any]]
"""Attributes by item id."""


def by_user(rows: Iterable[Row]) -> dict[str, list[Row]]:
    histories = defaultdict(list)
    for row in rows:
        histories[row.user_id].append(row)
    return histories


def add_items(catalogue: Catalogue, items: Described) -> None:
    added = [Item(item_id, 0, attributes) for item_id, attributes in items.items()]
    catalogue.update(list(enumerate(added, len(catalogue))), catalogue.version + 1)


def history_of(rows: Iterable[Row], catalogue: Catalogue) -> History:
    return History.of(
        Record(
            catalogue.codes[row.item_id],
            DEFAULT_TYPE if row.rating is None else None,
            row.rating,
            NO_TIME if row.timestamp is None else row.timestamp * SECOND,
        )
        for row in rows
    )


def dataset_of(rows: list[Row], attributes: Described) -> Dataset:
    """Rows are in time order. The catalogue has only the items that they name."""
    catalogue, histories = Catalogue(), by_user(rows)
    add_items(catalogue, {row.item_id: attributes.get(row.item_id, {}) for row in rows})
    ids = sorted(histories)
    records = [history_of(histories[user_id], catalogue).records for user_id in ids]
    packed = Rows.from_lengths(np.array([*map(len, records)]), np.concatenate(records))
    return Dataset(ids, [1] * len(ids), [{}] * len(ids), packed, catalogue, TYPES)
