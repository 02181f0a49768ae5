"""Splits a data set into a past to fit on, and a future to learn or to measure from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldin.core.data.records import NO_TIME
from foldin.core.numeric.arrays import Longs, Mask
from foldin.trainer.data.dataset import Dataset, time_order

NONE_NEWEST: Longs = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Holdout:
    """A data set with two kinds of held-out record. No user has both."""

    dataset: Dataset
    newest: Longs
    """The places of the newest records of all, in time order. They are replayed one by one."""
    hidden: Mask
    """Other records. Each user's are to be predicted from the rest of that user's history."""

    @cached_property
    def past(self) -> Dataset:
        held = self.hidden.copy()
        held[self.newest] = True
        return self.dataset.keeping(~held)


def newest_records(dataset: Dataset, count: int) -> Longs:
    """The places of up to `count` newest records, in time order. Each has a time."""
    if not count:
        return NONE_NEWEST
    times = dataset.records["time"]
    recent = (times >= np.partition(times, -count)[-count]) & (times != NO_TIME)
    order = time_order(dataset.histories.keeping(recent), times[recent])
    return np.flatnonzero(recent)[order][-count:]


def ends_of_histories(dataset: Dataset, users: Longs, share: float) -> Mask:
    """Mark the last `share` of each of these users' records, rounded down."""
    offsets, ends = dataset.histories.offsets, np.zeros(len(dataset.records), np.bool_)
    for start, end in zip(offsets[users].tolist(), offsets[users + 1].tolist(), strict=True):
        ends[end - int((end - start) * share) : end] = True
    return ends
