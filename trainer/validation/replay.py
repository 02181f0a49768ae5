"""Replays held-out records, as the service would have met them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldin.core.data.event_types import RATING
from foldin.core.data.history import History
from foldin.core.data.user import User
from foldin.core.live.change import describe_change
from foldin.core.live.live import Live
from foldin.core.model.bias_svd import RawPrediction
from foldin.core.model.model import Model
from foldin.core.model.predictions import raw_predictions
from foldin.core.model.profile import Profile, fold_in
from foldin.core.numeric.arrays import Array, Codes, Doubles
from foldin.core.ranking.new_items import with_new_items
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.validation.baselines import BiasOnly
from foldin.trainer.validation.holdout import Holdout

_RECORDS_PER_FOLD_IN = 250
_MAX_RATINGS_PER_USER = 100


class Case(NamedTuple):
    """One user at one moment, and what they did next."""

    row: int
    """The user's place in the data set."""
    user: User
    """The user as known so far."""
    future: Array
    """The records to predict."""


class Rated(NamedTuple):
    """A case's ratings, with foldin's and the baseline's errors on them."""

    user: int
    ratings: Array
    raw: RawPrediction
    errors: Array
    baseline_errors: Array


class Replay:
    """Yields cases. `model` and `live` are as they stood at the case that was yielded last."""

    def __init__(self, model: Model, holdout: Holdout) -> None:
        self.holdout, self.types = holdout, holdout.dataset.types
        past = holdout.past
        # What has expired since was on offer then. What only the future names was not.
        self._listed = past.catalogue.described().copy()
        self._listed[past.records["item"]] = True
        self._listed &= past.catalogue.present()
        self.live = Live(past.catalogue.with_listable(self._listed), count_trending(past))
        self.model = with_new_items(model, self.live)
        self._baseline = model.bias_svd and BiasOnly(past, model.bias_svd.scale)

    def hidden(self) -> Iterator[Case]:
        """A case for each user with hidden records. These do not change `live`."""
        histories = self.holdout.dataset.histories.keeping(self.holdout.hidden)
        for row in np.flatnonzero(histories.lengths).tolist():
            yield Case(row, self._user(row, self.holdout.past.histories[row]), histories[row])

    def newest(self) -> Iterator[Case]:
        """A case for each of the newest records. Each is applied to `live` after its case."""
        dataset, places = self.holdout.dataset, self.holdout.newest
        offsets, records = dataset.histories.offsets, dataset.records
        rows = np.searchsorted(offsets, places, side="right") - 1
        for done, (row, place) in enumerate(zip(rows.tolist(), places.tolist(), strict=True), 1):
            before = self._user(row, records[offsets[row] : place])
            yield Case(row, before, records[place : place + 1])
            self._write(before.history, self._user(row, records[offsets[row] : place + 1]).history)
            if done % _RECORDS_PER_FOLD_IN == 0:
                self.model = with_new_items(self.model, self.live)

    def profile(self, case: Case) -> Profile:
        return fold_in(self.model, case.user, self.types)

    def liked(self, case: Case) -> Codes:
        """The items that the user went on to interact with positively, less those rated below the
        mean.
        """
        mean = self.model.bias_svd.scale.mean if self.model.bias_svd else -np.inf
        liked = {
            item
            for item, kind, value, _ in case.future.tolist()
            if (value >= mean if kind == RATING else self.types.is_positive_event(kind, value))
        }
        return np.array(sorted(liked), np.int32)

    def rated(self, case: Case) -> Rated | None:
        """The case's ratings, if it has any, beside what was predicted for them."""
        known, future = (r[r["kind"] == RATING] for r in (case.user.history.records, case.future))
        svd, items, ratings = self.model.bias_svd, future["item"].copy(), future["value"]
        if not (svd and self._baseline and len(future)):
            return None
        raw = raw_predictions(svd, case.user, self.types, items, future["time"].copy())
        ratings = ratings.clip(svd.scale.low, svd.scale.high)  # or one wild one is the RMSE
        baseline = self._baseline.predict(known, items)
        return Rated(case.row, ratings, raw, svd.ratings(raw) - ratings, baseline - ratings)

    def _user(self, row: int, records: Array) -> User:
        history = History(records, frozenset(self.types.by_name))
        return User(history, self.holdout.dataset.user_attributes[row])

    def _write(self, before: History, after: History) -> None:
        item = after.records["item"][-1]
        self._listed[item] = self.live.catalogue.present()[item]
        if change := describe_change(before, after, self.types, self.live.trending.popularity):
            self.live.apply(change)


def advanced(case: Case, steps: int, ahead: int) -> Case:
    """The case once `steps` of its records are known, with the next `ahead` as its future."""
    records = np.concatenate([case.user.history.records, case.future[:steps]])
    user = replace(case.user, history=replace(case.user.history, records=records))
    return Case(case.row, user, case.future[steps : steps + ahead])


def case_weights(cases: list[Rated]) -> Doubles:
    """The weight of each case's ratings: 1, or less so that no user counts for over 100."""
    users = [case.user for case in cases]
    ratings_by_user = np.bincount(users, [len(case.ratings) for case in cases])
    return np.minimum(1, _MAX_RATINGS_PER_USER / ratings_by_user[users])
