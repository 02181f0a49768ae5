"""Turns a list's options into a `Query`, and the ranked `Page` into the reply."""

from dataclasses import dataclass, replace

import numpy as np

from foldin.app.schemas.cursor import write_cursor
from foldin.app.schemas.options import ListOptions, ListRequest, PersonalOptions
from foldin.app.schemas.replies import ItemList, ListedItem
from foldin.app.serving.attribute_view import AttributeView
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.items import present_code
from foldin.app.serving.tags import checked_tags
from foldin.client.replies import Strategy
from foldin.core.catalogue.catalogue import UNKNOWN
from foldin.core.data.event_types import DEFAULT_TYPE
from foldin.core.data.history import History, Record
from foldin.core.data.records import stamp
from foldin.core.errors import InvalidInput
from foldin.core.live.live import Live
from foldin.core.model.model import Model
from foldin.core.model.profile import Profile, fold_in, seed_profile
from foldin.core.numeric.arrays import NO_CODES
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Page, Query, WeightedFilter
from foldin.core.settings import Settings

MAX_EXPLAINED_PAIRS = 10_000_000
"""`explain` weighs each listed item against each item of the history."""


@dataclass(frozen=True, slots=True)
class ListMaker:
    live: Live
    settings: Settings

    def make(
        self,
        model: Model,
        cached: CachedUser,
        options: ListOptions,
        view: AttributeView,
        request_id: str,
        strategy: Strategy = "personalized",
        seed_item: str | None = None,
    ) -> ItemList:
        """Ranks one list. `seed_item` is the item that a list of similar items starts from."""
        if isinstance(options, PersonalOptions) and options.rank_by == "rating":
            strategy = "rating"
        earlier = NO_CODES if options.cursor is None else options.cursor
        if view.is_token:
            filters = [options.where, *(rule.where for rule in options.boost or ())]
            view.check_token_filters([where for where in filters if where is not None])
        try:
            query = self._query(model, cached, options, view, strategy, seed_item)
            page = rank(model, self.live, query)
        except InvalidInput as error:
            if view.is_token:
                raise _without_hint(error) from None
            raise
        return {
            "request_id": request_id,
            "model": model.version,
            "strategy": page.strategy,
            "items": self._items(page, options.fields, view),
            "next_cursor": write_cursor(earlier.tolist() + page.items.tolist())
            if page.more
            else None,
        }

    def _query(
        self,
        model: Model,
        cached: CachedUser,
        options: ListOptions,
        view: AttributeView,
        strategy: Strategy,
        seed_item: str | None,
    ) -> Query:
        catalogue, types = self.live.catalogue, self.settings.types
        exclude = NO_CODES if options.cursor is None else options.cursor
        if options.exclude:
            exclude = np.concatenate([exclude, catalogue.encode(options.exclude)])
        seeds, candidates = NO_CODES, None
        if seed_item is not None:
            seeds = np.array([present_code(self.live, seed_item)], np.int32)
        if isinstance(options, ListRequest):
            cart = catalogue.encode(options.context_items)
            seeds = cart[cart != UNKNOWN]
            if options.candidates is not None:
                candidates = catalogue.encode(options.candidates)
        profile = self._profile(model, cached, options, view)
        if options.explain and not len(seeds):
            _check_explainable(options.k, len(profile.items))
        return Query(
            strategy=strategy,
            k=options.k,
            profile=profile,
            seeds=seed_profile(model, seeds, types) if len(seeds) else None,
            seen=options.seen or self.settings.seen,
            exclude=exclude,
            depth=0 if options.cursor is None else len(options.cursor),
            candidates=candidates,
            where=options.where,
            boosts=tuple(WeightedFilter(rule.where, rule.by) for rule in options.boost or ()),
            diversity=options.diversity,
            explore=options.explore,
            explain=options.explain,
        )

    def _profile(
        self, model: Model, cached: CachedUser, options: ListOptions, view: AttributeView
    ) -> Profile:
        """The user's profile, folded in anew if the request adds a history or tags."""
        types = self.settings.types
        if not isinstance(options, ListRequest) or not (options.history or options.tags):
            return cached.profile(model, types)
        tags = checked_tags(self.live, options.tags or {}, view)
        codes = self.live.catalogue.codes
        request_history = History.of(
            Record(
                codes[entry.item_id],
                (entry.type or DEFAULT_TYPE) if entry.rating is None else None,
                entry.rating,
                stamp(),
            )
            for entry in options.history
            if entry.item_id in codes
        )
        user = cached.user
        user = replace(user, history=user.history.merged(request_history))
        return fold_in(model, user, types, tags=tags)

    def _items(self, page: Page, fields: list[str], view: AttributeView) -> list[ListedItem]:
        catalogue = self.live.catalogue
        ids, scores = catalogue.decode(page.items), page.scores.tolist()
        ratings = [None] * len(ids)
        if page.predicted_ratings is not None:
            ratings = page.predicted_ratings.tolist()
        items: list[ListedItem] = [
            {"item_id": item_id, "score": score, "predicted_rating": rating}
            for item_id, score, rating in zip(ids, scores, ratings, strict=True)
        ]
        if page.explored is not None:
            for item, explored in zip(items, page.explored.tolist(), strict=True):
                item["explored"] = explored
        if page.because is not None:
            for item, (reason, sources) in zip(items, page.because, strict=True):
                present = sources[catalogue.present()[sources]]
                item["because"] = {"reason": reason, "items": catalogue.decode(present)}
        if fields:
            for item, code in zip(items, page.items.tolist(), strict=True):
                item["attributes"] = view.select(catalogue.items[code].attributes, fields)
        return items


def _check_explainable(k: int, history_items: int) -> None:
    if k * history_items > MAX_EXPLAINED_PAIRS:
        most = MAX_EXPLAINED_PAIRS // history_items
        raise InvalidInput(f"k: with explain, a history this long allows up to {most:,} items")


def _without_hint(error: InvalidInput) -> InvalidInput:
    """Drops the catalogue's guess at a misspelt attribute, which may name a private one."""
    message, hint, _ = str(error).partition("; did you mean ")
    return InvalidInput(message) if hint else error
