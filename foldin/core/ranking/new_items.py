"""Places the items that are newer than the model, without retraining.

An item starts where its attributes put it, and its first picks then move it: fold-in from the
item's side, with each picker folded in from the latest items that came with the pick.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from foldin.core.data.event_types import RATING
from foldin.core.data.history import RECORD
from foldin.core.data.interests import INTEREST
from foldin.core.data.records import NO_TIME
from foldin.core.live.change import COMPANION
from foldin.core.live.live import EarlyPositive, Live
from foldin.core.model.bias_svd import BiasSvd
from foldin.core.model.bias_svd_solve import Observed
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.model import Model
from foldin.core.model.profile import affinities_under
from foldin.core.model.tokens import TokenMap, tokenise, weighted
from foldin.core.numeric.arrays import NO_CODES, Codes, Floats
from foldin.core.numeric.rows import Rows

MAX_DESCRIBED = 20_000
"""Of more items changed at once, the oldest wait for the next training."""


def with_new_items(
    model: Model, live: Live, paced: Callable[[Iterable[Any]], Iterable[Any]] = iter
) -> Model:
    """The model with all that `live` has learned of new items: itself, if that is nothing."""
    with live.lock:
        catalogue, early_positives = live.catalogue, dict(live.early_positives)
        version = catalogue.version
        changed = catalogue.changed_since(model.content.catalogue_version)[-MAX_DESCRIBED:]
    if len(changed):
        attributes = (catalogue.items[code].attributes for code in changed.tolist())
        terms = weighted(tokenise(paced(attributes)), model.content.idf)
        content = model.content.with_fresh(changed, terms, version)
        model = replace(model, content=content, revision=model.revision + 1)

    picked = [
        item for item, picks in early_positives.items() if picks is not model.placed.get(item)
    ]
    items = np.union1d(changed, np.array(picked, np.int32)) if picked else changed
    items = items[model.is_new(items)]
    if not len(items):
        return model
    evidence = _Evidence(model, items, [early_positives.get(item, []) for item in items.tolist()])
    return replace(
        model,
        als=evidence.placed_in_picking(model.als),
        bias_svd=model.bias_svd and evidence.placed_in_rating(model.bias_svd),
        placed=early_positives,
        revision=model.revision + 1,
    )


class _Evidence:
    """What is known of some new items: their terms, their picks, and each picker's other picks."""

    def __init__(self, model: Model, items: Codes, picks: list[list[EarlyPositive]]) -> None:
        self._model, self._items = model, items
        self._terms = model.content.terms_of(items)
        ratings = [rating for each in picks for rating, _ in each]
        self._picks = Rows.from_lengths(np.array([*map(len, picks)]), np.array(ratings, np.float32))
        others = [
            [pick for pick in np.frombuffer(companions, COMPANION).tolist() if pick[0] != item]
            for item, each in zip(items.tolist(), picks, strict=True)
            for _, companions in each
        ]
        records = [(item, RATING, rating, NO_TIME) for each in others for item, rating in each]
        self._others = Rows.from_lengths(np.array([*map(len, others)]), np.array(records, RECORD))
        self._other_items = self._others.entries["item"].copy() if records else NO_CODES

    def placed_in_picking(self, head: ImplicitAls) -> ImplicitAls:
        others, nothing = self._others, np.zeros((len(self._others), head.size), np.float32)
        affinity = self._affinity(others.entries["value"])
        pickers = head.fold_in(others.offsets, self._other_items, affinity, nothing)
        vectors = head.fold_in_items(
            self._picks.offsets, pickers, self._affinity(self._picks.entries)
        )
        vectors += self._from_content(self._model.content.to_picking)
        return replace(head, item_factors=head.item_factors.with_fresh(self._items, vectors))

    def placed_in_rating(self, head: BiasSvd) -> BiasSvd:
        others, picks = self._others, self._picks
        _, raters = head.fold_in(
            others.keeping(~np.isnan(others.entries["value"])),
            Rows(others.offsets, self._other_items),
        )
        rated = Rows(picks.offsets, np.arange(len(picks.entries), dtype=np.int32))
        rated = rated.keeping(~np.isnan(picks.entries))
        values = head.scale.standardise(picks.entries[rated.entries])
        ratings = Observed(rated.offsets, rated.entries, values, np.full(len(values), NO_TIME))
        prior = np.tile(head.item_means.unknown, (len(self._items), 1))
        prior += self._from_content(self._model.content.to_rating)
        vectors = head.fold_in_items(ratings, raters, prior).means
        return replace(head, item_means=head.item_means.with_fresh(self._items, vectors))

    def _affinity(self, ratings: Floats) -> Floats:
        interests = np.zeros(len(ratings), INTEREST)
        interests["rating"], interests["strength"] = ratings, np.isnan(ratings)
        return affinities_under(self._model, interests)

    def _from_content(self, mapping: TokenMap | None) -> Floats | float:
        return mapping.apply(self._terms) if mapping else 0.0
