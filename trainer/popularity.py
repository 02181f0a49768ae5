"""Counts popularity and trending afresh from the histories."""

from collections.abc import Collection

import numpy as np

from core.live.change import is_impression
from core.live.trending import Trending, voice
from core.model.interests import interests_of
from core.model.rows import Rows
from core.settings import Settings
from core.store.base import Store
from core.store.mirror import Mirror
from trainer.dataset import Dataset, read_dataset, time_order


def recount(store: Store, settings: Settings) -> Dataset:
    """Read the store, and hand its counts to every worker."""
    mirror = Mirror(store)
    dataset = read_dataset(mirror, settings.types)
    # Picks made during the read reach the workers through the feed, and must not count twice.
    late = {(pick.item, pick.time) for change in mirror.changes_ahead() for pick in change.picked}
    mirror.rebase(count_trending(dataset, leave_out=late))
    return dataset


def count_trending(dataset: Dataset, leave_out: Collection[tuple[int, int]] = ()) -> Trending:
    interests = interests_of(dataset.histories, dataset.types)
    counted = interests.entries["picks"] > 0
    items, times = interests.entries["item"], interests.entries["first_time"]
    for row in np.flatnonzero(np.isin(times, [time for _, time in leave_out])):
        counted[row] &= (items[row], times[row]) not in leave_out
    picks = interests.keeping(counted)

    trending = Trending()
    trending.reserve(len(dataset.catalogue))
    order = time_order(picks, picks.entries["first_time"])
    items, times = picks.entries["item"][order], picks.entries["first_time"][order]
    trending.add(items, voice(picks.places())[order], times)
    trending.show(
        _shown_items(dataset.histories.keeping(is_impression(dataset.records, dataset.types)))
    )
    return trending


def _shown_items(impressions: Rows) -> np.ndarray:
    """Each item once for every user who was shown it."""
    pairs = np.unique(impressions.owners().astype(np.int64) << 32 | impressions.entries["item"])
    return pairs.astype(np.int32)
