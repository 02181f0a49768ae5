"""Who picked what, and how keenly: the input of the picking head and the neighbours."""

from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Codes, Floats, Longs
from core.event_types import EventTypes
from core.model.model import Model
from core.model.profile import affinities_under
from core.model.rows import Rows
from trainer.dataset import AnyDataset, Users
from trainer.fit.sweep import from_interests
from trainer.parts import Parts, joined

_AGE_STEPS = 200
_PICK = np.dtype([("item", np.int32), ("affinity", np.float32), ("time", np.int64)])


class Picks(NamedTuple):
    """By user, latest last. Rejections and low ratings are here too, with affinities below 0."""

    offsets: Longs
    items: Codes
    affinity: Floats
    times: Longs

    @property
    def users(self) -> Codes:
        return Rows(self.offsets, self.items).owners()


class AllPicks(NamedTuple):
    parts: Parts[Picks]
    user_count: int
    popularity: Floats
    """How many of the picks each item has."""


def picks_of(dataset: AnyDataset, model: Model, min_count: int) -> AllPicks:
    item_count = len(dataset.catalogue)
    picks = dataset.parts.map(partial(_picks, types=dataset.types, model=model)).kept()
    counts = picks.map(lambda rows: np.bincount(rows.entries["item"], minlength=item_count)).sum()
    counts[counts < min_count] = 0
    picks = picks.map(lambda rows: rows.keeping((counts > 0)[rows.entries["item"]]))

    users, marks = zip(*picks.map(_users_and_times).gather(), strict=True)
    freshness = picks.map(partial(_freshness, marks=np.sort(joined(marks)))).kept()
    mean = float(sum(freshness.map(np.sum).gather()) / max(counts.sum(), 1))
    weighed = picks.map(partial(_weighed, mean=mean), freshness).kept()
    return AllPicks(weighed, sum(users), counts.astype(np.float32))


def _picks(users: Users, types: EventTypes, model: Model) -> Rows:
    def read(interests: Rows) -> Rows:
        picks = np.empty(len(interests.entries), _PICK)
        picks["item"], picks["time"] = interests.entries["item"], interests.entries["last_time"]
        picks["affinity"] = affinities_under(model, interests.entries)
        return Rows(interests.offsets, picks).keeping(picks["affinity"] != 0)

    return from_interests(users.histories, types, read)


def _users_and_times(picks: Rows) -> tuple[int, Longs]:
    times = picks.entries["time"]
    return len(picks), times[:: len(times) // _AGE_STEPS + 1].copy()


def _freshness(picks: Rows, marks: Longs) -> Floats:
    """Weights by which the newest picks count about 2.4 times the oldest."""
    ages = np.linspace(1, 0, len(marks) + 1, dtype=np.float32)
    return ((ages + 0.03) ** -0.25)[np.searchsorted(marks, picks.entries["time"], side="right")]


def _weighed(picks: Rows, freshness: Floats, mean: float) -> Picks:
    entries = picks.entries
    affinity = entries["affinity"] * (freshness / mean)
    return Picks(picks.offsets, entries["item"].copy(), affinity, entries["time"].copy())
