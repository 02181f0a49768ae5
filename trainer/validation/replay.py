"""Walks through what was held out, as the service would have met it."""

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
from foldin.core.model.profile import Profile, fold_in, raw_predictions
from foldin.core.numeric.arrays import Array, Codes
from foldin.core.ranking.new_items import with_new_items
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.validation.baselines import BiasOnly
from foldin.trainer.validation.holdout import Holdout

_RECORDS_PER_PLACING = 250


class Case(NamedTuple):
    row: int
    """The user's place in the data set."""
    user: User
    """As known so far."""
    future: Array
    """The records to guess."""


class Rated(NamedTuple):
    ratings: Array
    guess: RawPrediction
    errors: Array
    baseline_errors: Array


class Replay:
    """`model` and `live` are as they stood at the case that was last handed out."""

    def __init__(self, model: Model, holdout: Holdout) -> None:
        self.holdout, self.types = holdout, holdout.dataset.types
        past = holdout.past
        # What has expired since was on offer then. What only the future names was not.
        self._listed = past.catalogue.described().copy()
        self._listed[past.records["item"]] = True
        self._listed &= past.catalogue.present()
        self.live = Live(past.catalogue.listing(self._listed), count_trending(past))
        self.model = with_new_items(model, self.live)
        self._baseline = model.bias_svd and BiasOnly(past, model.bias_svd.scale)
        self._liked_kinds = set(self.types.kinds[self.types.weights > 0].tolist())

    def hidden(self) -> Iterator[Case]:
        """Each user with hidden records. Nothing is learned from them."""
        histories = self.holdout.dataset.histories.keeping(self.holdout.hidden)
        for row in np.flatnonzero(histories.lengths).tolist():
            yield Case(row, self._user(row, self.holdout.past.histories[row]), histories[row])

    def newest(self) -> Iterator[Case]:
        """Each of the newest records, just before it is written."""
        dataset, places = self.holdout.dataset, self.holdout.newest
        offsets, records = dataset.histories.offsets, dataset.records
        rows = np.searchsorted(offsets, places, side="right") - 1
        for done, (row, place) in enumerate(zip(rows.tolist(), places.tolist(), strict=True), 1):
            before = self._user(row, records[offsets[row] : place])
            yield Case(row, before, records[place : place + 1])
            self._write(before.history, self._user(row, records[offsets[row] : place + 1]).history)
            if done % _RECORDS_PER_PLACING == 0:
                self.model = with_new_items(self.model, self.live)

    def profile(self, case: Case) -> Profile:
        return fold_in(self.model, case.user, self.types)

    def liked(self, case: Case) -> Codes:
        """The items that the user went on to pick, or to rate at the mean or above."""
        mean = self.model.bias_svd.scale.mean if self.model.bias_svd else -np.inf
        liked = {
            item
            for item, kind, value, _ in case.future.tolist()
            if (value >= mean if kind == RATING else kind in self._liked_kinds and not value <= 0)
        }
        return np.array(sorted(liked), np.int32)

    def rated(self, case: Case) -> Rated | None:
        """The case's ratings, if it has any, beside what was predicted for them."""
        known, future = (r[r["kind"] == RATING] for r in (case.user.history.records, case.future))
        head, items, ratings = self.model.bias_svd, future["item"].copy(), future["value"]
        if not (head and self._baseline and len(future)):
            return None
        guess = raw_predictions(head, case.user, self.types, items, future["time"].copy())
        ratings = ratings.clip(head.scale.low, head.scale.high)  # or one wild one is the RMSE
        baseline = self._baseline.predict(known, items)
        return Rated(ratings, guess, head.ratings(guess) - ratings, baseline - ratings)

    def _user(self, row: int, records: Array) -> User:
        history = History(records, frozenset(self.types.by_name))
        return User(history, self.holdout.dataset.user_attributes[row])

    def _write(self, before: History, after: History) -> None:
        item = after.records["item"][-1]
        self._listed[item] = self.live.catalogue.present()[item]
        if change := describe_change(before, after, self.types, self.live.trending.popularity):
            self.live.apply(change)


def advanced(case: Case, steps: int, ahead: int) -> Case:
    """The case once `steps` of its records are known, with the `ahead` after those to guess."""
    records = np.concatenate([case.user.history.records, case.future[:steps]])
    user = replace(case.user, history=replace(case.user.history, records=records))
    return Case(case.row, user, case.future[steps : steps + ahead])
