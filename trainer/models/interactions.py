"""Who picked what, and how keenly: the input of the picking head and the neighbours."""

from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.data.event_types import EventTypes
from foldin.core.model.model import Model
from foldin.core.model.profile import affinities_under
from foldin.core.numeric.arrays import Codes, Floats, Longs
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import AnyDataset, Users
from foldin.trainer.data.partitioned import Partitioned, joined
from foldin.trainer.data.sweep import from_interests

_AGE_STEPS = 200
_PICK = np.dtype([("item", np.int32), ("affinity", np.float32), ("time", np.int64)])


class Interactions(NamedTuple):
    """By user, latest last. Rejections and low ratings are here too, with affinities below 0."""

    offsets: Longs
    items: Codes
    affinity: Floats
    times: Longs

    @property
    def users(self) -> Codes:
        return Rows(self.offsets, self.items).owners()


class InteractionMatrix(NamedTuple):
    parts: Partitioned[Interactions]
    user_count: int
    popularity: Floats
    """How many of the picks each item has."""


def interactions_of(dataset: AnyDataset, model: Model, min_count: int) -> InteractionMatrix:
    item_count = len(dataset.catalogue)
    picks = dataset.parts.map(partial(_picks, types=dataset.types, model=model)).kept()
    counts = picks.map(lambda rows: np.bincount(rows.entries["item"], minlength=item_count)).sum()
    counts[counts < min_count] = 0
    picks = picks.map(lambda rows: rows.keeping((counts > 0)[rows.entries["item"]]))

    users, marks = zip(*picks.map(_users_and_times).gather(), strict=True)
    freshness = picks.map(partial(_freshness, marks=np.sort(joined(marks)))).kept()
    mean = float(sum(freshness.map(np.sum).gather()) / max(counts.sum(), 1))
    weighed = picks.map(partial(_weighed, mean=mean), freshness).kept()
    return InteractionMatrix(weighed, sum(users), counts.astype(np.float32))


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


def _weighed(picks: Rows, freshness: Floats, mean: float) -> Interactions:
    entries = picks.entries
    affinity = entries["affinity"] * (freshness / mean)
    return Interactions(picks.offsets, entries["item"].copy(), affinity, entries["time"].copy())
