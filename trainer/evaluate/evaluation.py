"""Trains on part of a store's records, and measures the code that serves on the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from tqdm import tqdm

from foldin.core.data.records import NO_TIME
from foldin.core.errors import InvalidInput
from foldin.core.model.model import Model
from foldin.core.numeric.arrays import Array, Codes
from foldin.core.numeric.linalg import unit
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query
from foldin.core.settings import Split, TrainingSettings
from foldin.trainer.data.dataset import Dataset
from foldin.trainer.fitting import fit_model
from foldin.trainer.models.training import Epoch
from foldin.trainer.validation.holdout import (
    NONE_NEWEST,
    Holdout,
    ends_of_histories,
    newest_records,
)
from foldin.trainer.validation.metrics import Metrics, diversity, ndcg, standard_error
from foldin.trainer.validation.replay import Case, Replay

UserGroup = Literal["all", "new", "light", "heavy"]
HEAVY_FROM = 20
"""Records of history. A light user has fewer, and a new one has none that training saw."""

_SHARE = 0.2
_MAX_NEWEST = _MAX_USERS = 5_000


class Outcome(NamedTuple):
    """The lists and the rating errors of one case."""

    user: int
    group: UserGroup
    history_length: int
    wanted: Codes
    """The unseen items that the user went on to like. With none, no list was asked for."""
    lists: dict[str, Codes]
    rating_errors: dict[str, Array]
    """Both by system: foldin, and the baseline."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    split: Split
    k: int
    holdout: Holdout
    model: Model
    curve: list[Epoch]
    outcomes: list[Outcome] = field(default_factory=list)

    def summary(self) -> dict[UserGroup, dict[str, Metrics]]:
        """The metrics by group of users, then by system. One with no cases is left out."""
        groups: dict[UserGroup, list[Outcome]] = {"all": self.outcomes}
        for group in ("new", "light", "heavy"):
            groups[group] = [outcome for outcome in self.outcomes if outcome.group == group]
        return {group: self.measure(outcomes) for group, outcomes in groups.items() if outcomes}

    def measure(self, outcomes: list[Outcome]) -> dict[str, Metrics]:
        listed = [outcome for outcome in outcomes if outcome.lists]
        return {
            "foldin": _rating_metrics(outcomes, "foldin") | self._list_metrics(listed, "foldin"),
            "popularity": self._list_metrics(listed, "popularity"),
            "bias_only": _rating_metrics(outcomes, "bias_only"),
        }

    def _list_metrics(self, outcomes: list[Outcome], system: str) -> Metrics:
        if not outcomes:
            return {}
        users, rows = [each.user for each in outcomes], [self._scores(o, system) for o in outcomes]
        scores = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        means = _means(np.array(users), scores, weights=1 / np.bincount(users)[users])
        shown = np.unique(np.concatenate([outcome.lists[system] for outcome in outcomes]))
        coverage = len(shown) / int(self.holdout.dataset.catalogue.present().sum())
        return {"users": len(set(users)), **means, "coverage": coverage}

    def _scores(self, outcome: Outcome, system: str) -> Metrics:
        items, wanted = outcome.lists[system], len(outcome.wanted)
        hits = (items[:, None] == outcome.wanted).any(axis=1)
        obvious = (items[:, None] == outcome.lists["popularity"]).any(axis=1)
        return {
            "precision": hits.sum() / self.k,
            "recall": hits.sum() / wanted,
            "hit_rate": float(hits.any()),
            "ndcg": ndcg(hits, wanted, self.k),
            "diversity": diversity(unit(self.model.als.item_factors.take(items))),
            "serendipity": (hits & ~obvious).sum() / self.k,
        }


def evaluate(
    dataset: Dataset, settings: TrainingSettings, split: Split | None = None, k: int = 10
) -> Evaluation:
    """Hold out, train and measure. The default split is by time, or by user if times are few."""
    split = split or ("time" if _is_timed(dataset) else "user")
    holdout = split_records(dataset, split, settings.seed)
    if len(holdout.past.records) == len(dataset.records):
        raise InvalidInput(f"there are too few records to hold any out by {split}: import more")
    model, curve = fit_model(holdout.past, settings)
    return Evaluation(split, k, holdout, model, curve, list(_outcomes(Replay(model, holdout), k)))


def split_records(dataset: Dataset, split: Split, seed: int) -> Holdout:
    count, random = len(dataset.records), np.random.default_rng(seed)
    if split == "time":
        if count and not _is_timed(dataset):
            raise InvalidInput("most records have no timestamp: use --split user or --split random")
        newest = newest_records(dataset, min(_MAX_NEWEST, int(count * _SHARE)))
        return Holdout(dataset, newest, np.zeros(count, np.bool_))
    users = random.permutation(len(dataset.user_ids))[:_MAX_USERS]
    if split == "user":
        return Holdout(dataset, NONE_NEWEST, ends_of_histories(dataset, users, _SHARE))
    hidden = ends_of_histories(dataset, users, 1) & (random.random(count) < _SHARE)
    return Holdout(dataset, NONE_NEWEST, hidden)


def _is_timed(dataset: Dataset) -> bool:
    return bool(2 * np.count_nonzero(dataset.records["time"] != NO_TIME) > len(dataset.records))


def _outcomes(replay: Replay, k: int) -> Iterator[Outcome]:
    trained_on = replay.holdout.past.histories.lengths

    def outcome(case: Case) -> Outcome:
        profile, length = replay.profile(case), len(case.user.history)
        wanted = np.setdiff1d(replay.liked(case), profile.seen)
        lists, errors = dict[str, Codes](), dict[str, Array]()
        if len(wanted):
            lists["foldin"] = rank(
                replay.model, replay.live, Query("personalized", k, profile)
            ).items
            lists["popularity"] = rank(
                replay.model, replay.live, Query("popular", k, profile)
            ).items
        if rated := replay.rated(case):
            errors = {"foldin": rated.errors, "bias_only": rated.baseline_errors}
        group: UserGroup = "heavy" if length >= HEAVY_FROM else "light"
        return Outcome(
            case.row, group if trained_on[case.row] else "new", length, wanted, lists, errors
        )

    cases = chain(replay.hidden(), replay.newest())
    return map(outcome, tqdm(cases, "Measuring", leave=False, unit="list", disable=None))


def _rating_metrics(outcomes: list[Outcome], system: str) -> Metrics:
    errors = np.concatenate([[], *(each.rating_errors.get(system, []) for each in outcomes)])
    if not len(errors):
        return {}
    counts = [len(each.rating_errors.get(system, [])) for each in outcomes]
    users = np.repeat([each.user for each in outcomes], counts)
    means = _means(users, {"rmse": np.square(errors), "mae": np.abs(errors)}, np.ones(len(errors)))
    means["rmse"] **= 0.5
    if means.get("rmse_error"):
        means["rmse_error"] /= 2 * means["rmse"]  # so far it was that of the mean square
    return {"ratings": len(errors), **means}


def _means(users: Array, scores: dict[str, Array], weights: Array) -> Metrics:
    """Each score's mean and, given two users or more, its standard error as `<name>_error`."""
    means = {}
    for name, values in scores.items():
        means[name] = float(np.average(values, weights=weights))
        if users.min() < users.max():
            means[f"{name}_error"] = standard_error(users, values, weights)
    return means
