"""Items and users that training never saw."""

import random
from collections import Counter
from statistics import fmean
from typing import Any

from benchmarks.score import K, Row, liked_test, ndcg
from benchmarks.studies.data import TYPES, Described, add_items, by_user, dataset_of, history_of
from foldin.core.data.attributes import Attributes
from foldin.core.data.user import User
from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.model.profile import fold_in
from foldin.core.ranking.new_items import with_new_items
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.fitting import fit_model

_HELD_OUT = 0.2
_FIRST = 10
_MAX_USERS = 2_000


def new_items(rows: list[Row], attributes: Described, seed: int) -> dict[str, float]:
    """A fifth of the items arrive after training, with attributes only. Users' lists hold only
    those. Recall is of the ones that a user in fact liked."""
    items = sorted({row.item_id for row in rows})
    new = dict.fromkeys(random.Random(seed).sample(items, int(len(items) * _HELD_OUT)))
    past = [row for row in rows if row.item_id not in new]
    model, live = _trained(past, attributes)
    add_items(live.catalogue, {item: attributes.get(item, {}) for item in new})
    model, candidates = with_new_items(model, live), live.catalogue.encode(new)

    liked, histories, recalls = liked_test(rows), by_user(past), list[float]()
    for user, wanted in by_user(row for row in rows if row.item_id in new and liked(row)).items():
        if user in histories and len(recalls) < _MAX_USERS:
            top = _top(model, live, histories[user], candidates=candidates)
            recalls.append(sum(row.item_id in top for row in wanted) / len(wanted))
    recall, chance = fmean(recalls), K / len(new)
    return {"recall@10": recall, "of a random pick": chance, "ratio": recall / chance}


def new_users(rows: list[Row], attributes: Described, seed: int) -> dict[str, float]:
    """A fifth of the users arrive after training. Their first ten records are in no list.

    Of what they liked later, a random half is to be found (NDCG@10). The other half is in no list
    either, and stands for the taste that they would declare: their tags are the three genres
    that it has most of, beyond each genre's usual share.
    """
    histories, liked, chance = by_user(rows), liked_test(rows), random.Random(seed)
    new = set(chance.sample(sorted(histories), int(len(histories) * _HELD_OUT)))
    past = [row for row in rows if row.user_id not in new]
    model, live = _trained(past, attributes)
    unknown = {row.item_id for row in rows} - live.catalogue.codes.keys()
    add_items(live.catalogue, {item: attributes.get(item, {}) for item in sorted(unknown)})
    model, usual = with_new_items(model, live), _genre_shares(past, attributes)

    scores: dict[str, list[float]] = {}
    for user in sorted(new):
        first, later = histories[user][:_FIRST], list(filter(liked, histories[user][_FIRST:]))
        if len(later) < 2:
            continue
        chance.shuffle(later)
        declared, wanted = later[::2], {row.item_id for row in later[1::2]}
        exclude = live.catalogue.encode(row.item_id for row in first + declared)
        lists = {"unknown user": _top(model, live, [], exclude=exclude)}
        if usual:
            excess = _genre_shares(declared, attributes)
            excess.subtract(usual)
            tags: Attributes = {"genres": [genre for genre, _ in excess.most_common(3)]}
            lists["3 tags"] = _top(model, live, [], tags, exclude=exclude)
        for count in (1, 3, _FIRST):
            lists[f"first {count}"] = _top(model, live, first[:count], exclude=exclude)
        for name, top in lists.items():
            scores.setdefault(name, []).append(ndcg(top, wanted, set()))
    return {name: fmean(values) for name, values in scores.items()}


def _genre_shares(rows: list[Row], attributes: Described) -> Counter[str]:
    genres = Counter(g for row in rows for g in attributes.get(row.item_id, {}).get("genres", ()))
    return Counter({genre: count / len(rows) for genre, count in genres.items()})


def _trained(rows: list[Row], attributes: Described) -> tuple[Model, Live]:
    dataset = dataset_of(rows, attributes)
    live = Live(dataset.catalogue, count_trending(dataset))
    return fit_model(dataset, TrainingSettings()).model, live


def _top(
    model: Model, live: Live, rows: list[Row], tags: Attributes | None = None, **options: Any
) -> list[str]:
    profile = fold_in(model, User(history_of(rows, live.catalogue)), TYPES, tags=tags)
    page = rank(model, live, Query("personalized", K, profile, **options))
    return live.catalogue.decode(page.items)
