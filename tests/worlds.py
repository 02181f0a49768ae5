"""Data sets and lists with no store or server behind them, for the tests of the maths."""

import csv
from dataclasses import dataclass

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.catalogue.item import Item
from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import NO_HISTORY, RECORD, History, Record
from foldin.core.data.records import NO_TIME, SECOND
from foldin.core.data.user import User
from foldin.core.live.change import describe_change
from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.model.predictions import predict
from foldin.core.model.profile import fold_in
from foldin.core.numeric.rows import Rows
from foldin.core.ranking.new_items import with_new_items
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query
from foldin.trainer.data.dataset import Dataset
from foldin.trainer.data.popularity import count_trending

TYPES = EventTypes()


def history_of(entries, codes):
    """Each entry is (item id, a rating or an event type), and perhaps a time in seconds."""
    records = [
        Record(
            codes[item_id],
            what if isinstance(what, str) else None,
            None if isinstance(what, str) else what,
            at[0] * SECOND if at else NO_TIME,
        )
        for item_id, what, *at in entries
    ]
    return NO_HISTORY.merged(History.of(records), add_up=True)


def dataset_of(histories, items=None, users=None):
    """`histories` has a list of entries by user id. The others have attributes by id."""
    named = [entry[0] for entries in histories.values() for entry in entries]
    items = {item_id: {} for item_id in named} | (items or {})
    catalogue = Catalogue()
    catalogue.update([(n, Item(id_, n, items[id_])) for n, id_ in enumerate(items)], version=1)
    ids = sorted(histories)
    records = [history_of(histories[id_], catalogue.codes).records for id_ in ids]
    rows = Rows.from_lengths([*map(len, records)], np.concatenate([np.empty(0, RECORD), *records]))
    attributes = [(users or {}).get(id_, {}) for id_ in ids]
    return Dataset(ids, [1] * len(ids), attributes, rows, catalogue, TYPES)


def read_sample(sample):
    """The sample's histories and items, as `dataset_of` takes them."""
    histories = {}
    with sample.ratings.open() as file:
        for row in csv.DictReader(file):
            entry = row["item_id"], float(row["rating"]), int(row["timestamp"])
            histories.setdefault(row["user_id"], []).append(entry)
    with sample.items.open() as file:
        items = {
            row["item_id"]: {"title": row["title"], "genres": row["genres"].split("|")}
            for row in csv.DictReader(file)
        }
    return histories, items


@dataclass
class World:
    """A model in service."""

    model: Model
    live: Live

    @classmethod
    def of(cls, model, dataset):
        catalogue = Catalogue()
        catalogue.update(list(enumerate(dataset.catalogue.items)), dataset.catalogue.version)
        return cls(model, Live(catalogue, count_trending(dataset)))

    def user(self, entries=(), attributes=None):
        return User(history_of(entries, self.live.catalogue.codes), attributes or {})

    def profile(self, entries=(), attributes=None, tags=None):
        return fold_in(self.model, self.user(entries, attributes), TYPES, tags=tags)

    def page(self, entries=(), *, k=10, strategy="personalized", profile=None, **options):
        query = Query(strategy, k, profile or self.profile(entries), **options)
        return rank(self.model, self.live, query)

    def top(self, entries=(), **options):
        return self.ids(self.page(entries, **options).items)

    def predict(self, entries, item_ids, times=None):
        times = np.full(len(item_ids), NO_TIME) if times is None else np.array(times) * SECOND
        return predict(self.model, self.user(entries), TYPES, self.codes(item_ids), times)

    def ids(self, codes):
        return self.live.catalogue.decode(codes)

    def codes(self, item_ids):
        return self.live.catalogue.encode(item_ids)

    def share_of(self, genre, item_ids):
        items = [self.live.catalogue.items[code] for code in self.codes(item_ids)]
        return np.mean([genre in item.attributes.get("genres", ()) for item in items])

    def put(self, item_id, **attributes):
        catalogue = self.live.catalogue
        code = catalogue.codes.get(item_id, len(catalogue))
        catalogue.update([(code, Item(item_id, code, attributes))], catalogue.version + 1)
        self.model = with_new_items(self.model, self.live)

    def write(self, entries):
        """One new user's records, one at a time."""
        for done in range(len(entries)):
            before, after = (self.user(entries[:end]).history for end in (done, done + 1))
            if change := describe_change(before, after, TYPES, self.live.trending.popularity):
                self.live.apply(change)
        self.model = with_new_items(self.model, self.live)
