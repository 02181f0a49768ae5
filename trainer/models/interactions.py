"""The users × items matrix of affinities, which implicit ALS, EASE and co-occurrence fit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.data.event_types import EventTypes
from foldin.core.model.bias_svd import Scale
from foldin.core.model.model import affinities_on
from foldin.core.numeric.arrays import Codes, Floats, Longs, joined
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import AnyDataset, UserHistories
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.sweep import from_interests

_AGE_STEPS = 200
_ENTRY = np.dtype([("item", np.int32), ("affinity", np.float32), ("time", np.int64)])


class Interactions(NamedTuple):
    """One partition's rows, each in time order. Rejections and low ratings are negative."""

    offsets: Longs
    items: Codes
    affinity: Floats
    times: Longs

    @property
    def users(self) -> Codes:
        return Rows(self.offsets, self.items).owners()


class InteractionMatrix(NamedTuple):
    partitions: Partitioned[Interactions]
    user_count: int
    popularity: Floats
    """The number of entries for each item."""


def interactions_of(dataset: AnyDataset, scale: Scale | None, min_count: int) -> InteractionMatrix:
    """Build the matrix, without the items that have fewer than `min_count` users."""
    item_count = len(dataset.catalogue)
    rows = dataset.partitions.map(partial(_entries, types=dataset.types, scale=scale)).cached()
    counts = rows.map(lambda rows: np.bincount(rows.entries["item"], minlength=item_count)).sum()
    counts[counts < min_count] = 0
    rows = rows.map(lambda rows: rows.keeping((counts > 0)[rows.entries["item"]]))

    users, quantiles = zip(*rows.map(_users_and_times).collect(), strict=True)
    recency = rows.map(partial(_recency_weights, quantiles=np.sort(joined(quantiles)))).cached()
    mean = float(sum(recency.map(np.sum).collect()) / max(counts.sum(), 1))
    weighted = rows.map(partial(_weighted, mean=mean), recency).cached()
    return InteractionMatrix(weighted, sum(users), counts.astype(np.float32))


def _entries(users: UserHistories, types: EventTypes, scale: Scale | None) -> Rows:
    def read(interests: Rows) -> Rows:
        entries = np.empty(len(interests.entries), _ENTRY)
        entries["item"], entries["time"] = interests.entries["item"], interests.entries["last_time"]
        entries["affinity"] = affinities_on(scale, interests.entries)
        return Rows(interests.offsets, entries).keeping(entries["affinity"] != 0)

    return from_interests(users.histories, types, read)


def _users_and_times(rows: Rows) -> tuple[int, Longs]:
    """The number of users, and a sample of the times."""
    times = rows.entries["time"]
    return len(rows), times[:: len(times) // _AGE_STEPS + 1].copy()


def _recency_weights(rows: Rows, quantiles: Longs) -> Floats:
    """Weights by which the newest entries count about 2.4 times the oldest."""
    ages = np.linspace(1, 0, len(quantiles) + 1, dtype=np.float32)
    return ((ages + 0.03) ** -0.25)[np.searchsorted(quantiles, rows.entries["time"], side="right")]


def _weighted(rows: Rows, recency: Floats, mean: float) -> Interactions:
    entries = rows.entries
    affinity = entries["affinity"] * (recency / mean)
    return Interactions(rows.offsets, entries["item"].copy(), affinity, entries["time"].copy())
