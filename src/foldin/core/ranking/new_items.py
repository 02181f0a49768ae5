"""Brings a model up to date with the items that were added or changed after its training.

A new item's vectors start from its attributes. Its first positive interactions then move them, by
fold-in from the item's side.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from foldin.core.data.event_types import RATING
from foldin.core.data.history import RECORD
from foldin.core.data.interests import INTEREST
from foldin.core.data.records import NO_TIME
from foldin.core.live.change import CONTEXT_ITEM
from foldin.core.live.live import EarlyPositive, Live
from foldin.core.model.component import NewItems
from foldin.core.model.model import Model
from foldin.core.model.tokens import tokenise, weighted
from foldin.core.numeric.arrays import Codes, Floats
from foldin.core.numeric.rows import Rows

MAX_CHANGED = 20_000
"""Of more items changed at once, the oldest wait for the next training."""


def with_new_items(
    model: Model, live: Live, throttle: Callable[[Iterable[Any]], Iterable[Any]] = iter
) -> Model:
    """The model's next revision, or the same model if `live` has nothing new for it.

    The changed items pass through `throttle` as they are tokenised.
    """
    with live.lock:
        catalogue, early = live.catalogue, dict(live.early_positives)
        version = catalogue.version
        changed = catalogue.changed_since(model.content.catalogue_version)[-MAX_CHANGED:]
    if len(changed):
        attributes = (catalogue.items[code].attributes for code in changed.tolist())
        terms = weighted(tokenise(throttle(attributes)), model.content.idf)
        content = model.content.with_new(changed, terms, version)
        model = replace(model.with_components(content), revision=model.revision + 1)

    active = [item for item, each in early.items() if each is not model.early_positives.get(item)]
    codes = np.union1d(changed, np.array(active, np.int32)) if active else changed
    codes = codes[model.is_new(codes)]
    if not len(codes):
        return model
    items = _new_items(model, codes, [early.get(code, []) for code in codes.tolist()])
    model = model.with_components(*(c.with_new_items(items) for c in model.components.values()))
    return replace(model, early_positives=early, revision=model.revision + 1)


def _new_items(model: Model, codes: Codes, positives: list[list[EarlyPositive]]) -> NewItems:
    ratings = np.array([rating for each in positives for rating, _ in each], np.float32)
    contexts = [
        [other for other in np.frombuffer(context, CONTEXT_ITEM).tolist() if other[0] != code]
        for code, each in zip(codes.tolist(), positives, strict=True)
        for _, context in each
    ]
    records = np.array(
        [(item, RATING, rating, NO_TIME) for each in contexts for item, rating in each], RECORD
    )
    return NewItems(
        codes=codes,
        terms=model.content.terms_of(codes),
        ratings=Rows.from_lengths(np.array([*map(len, positives)]), ratings),
        affinity=_affinity(model, ratings),
        contexts=Rows.from_lengths(np.array([*map(len, contexts)]), records),
        context_items=records["item"].copy(),
        context_affinity=_affinity(model, records["value"]),
    )


def _affinity(model: Model, ratings: Floats) -> Floats:
    """The affinity of each rating. NaN stands for a click."""
    interests = np.zeros(len(ratings), INTEREST)
    interests["rating"], interests["strength"] = ratings, np.isnan(ratings)
    return model.affinities(interests)
