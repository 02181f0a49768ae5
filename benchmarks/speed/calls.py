"""Every call of the client, and so every route, with its options plain and at their limits."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import synth
from benchmarks.datasets import Size
from foldin import Client

Calls = dict[str, Callable[[], object]]

LONG = "collector"
"""A user with a long history."""
_BATCH = 1_000


class Draws:
    """Ids at random, so that no call meets what an earlier one has cached."""

    def __init__(self, size: Size, seed: int) -> None:
        self.size, self.random = size, random.Random(seed)

    def user(self) -> str:
        return f"u{self.random.randrange(self.size.users)}"

    def item(self) -> str:
        return f"i{self.random.randrange(self.size.items)}"

    def items(self, count: int) -> list[str]:
        return [self.item() for _ in range(count)]

    def brand(self) -> dict[str, str]:
        return {"brand": f"brand{self.random.randrange(self.size.items // 20)}"}

    def cheap(self) -> dict[str, Any]:
        return {"price": {"$lte": self.random.uniform(40, 60)}}

    def pairs(self, user_id: str | None = None, **more: object) -> list[Any]:
        return [
            {"user_id": user_id or self.user(), "item_id": item_id, **more}
            for item_id in self.items(_BATCH)
        ]


def every_call(client: Client, size: Size, seed: int) -> Calls:
    """Their arguments are ready, and they run in this order."""
    parts = (_personal_lists, _other_reads, _writes, _operations)
    draw = Draws(size, seed)
    return {name: call for part in parts for name, call in part(client, draw).items()}


def _personal_lists(client: Client, draw: Draws) -> Calls:
    deep = client.recommend(draw.user(), k=min(1_000, draw.size.items // 2))["next_cursor"]
    options: dict[str, dict[str, Any]] = {
        "plain": {},
        "k=1000": {"k": 1_000},
        "a page after 1,000 items": {"cursor": deep},
        "seen=only": {"seen": "only"},
        "10,000 excluded": {"exclude": draw.items(10_000)},
        "a filter for 20 items": {"where": draw.brand()},
        "a filter for half": {"where": draw.cheap()},
        "a filter of 100 conditions": {"where": {"$or": [draw.cheap() for _ in range(100)]}},
        "a filter of 10,000 values": {
            "where": {"brand": {"$in": [f"brand{n}" for n in range(1, 10_000)]}}
        },
        "a boost": {"boost": [{"where": draw.cheap(), "by": 2}]},
        "20 boosts": {"boost": [{"where": draw.cheap(), "by": 2} for _ in range(20)]},
        "rank_by=rating": {"rank_by": "rating"},
        "diversity": {"diversity": 0.5},
        "diversity, k=1000": {"diversity": 0.5, "k": 1_000},
        "explore": {"explore": 0.3},
        "explain": {"explain": True},
        "explain, k=1000": {"explain": True, "k": 1_000},
        "all fields, k=1000": {"fields": ["*"], "k": 1_000},
        "100 candidates": {"candidates": draw.items(100)},
        "10,000 candidates": {"candidates": draw.items(10_000)},
        "a cart of 3": {"context_items": draw.items(3)},
        "a cart of 1,000": {"context_items": draw.items(_BATCH)},
        "a history of 1,000": {"history": [{"item_id": item} for item in draw.items(_BATCH)]},
        "tags": {"tags": {"genres": ["genre1", "mood2"]}},
    }
    batch: list[Any] = [{"user_id": draw.user()} for _ in range(_BATCH)]
    return {
        f"recommend: {name}": partial(client.recommend, draw.user(), **each)
        for name, each in options.items()
    } | {
        "recommend: an unknown user": partial(client.recommend, "nobody"),
        "recommend: a long history": partial(client.recommend, LONG),
        "recommend: a long history, explain": partial(client.recommend, LONG, explain=True),
        "recommend_many: 1,000": partial(client.recommend_many, batch),
    }


def _other_reads(client: Client, draw: Draws) -> Calls:
    similar, audience = client.similar_items, client.audience
    return {
        "similar_items: taste": partial(similar, draw.item(), by="taste"),
        "similar_items: together": partial(similar, draw.item(), by="together"),
        "similar_items: content": partial(similar, draw.item(), by="content"),
        "popular": partial(client.popular, user_id=draw.user()),
        "trending": partial(client.trending, user_id=draw.user()),
        "newest": partial(client.newest, user_id=draw.user()),
        "predict: 1,000 users": partial(client.predict, draw.pairs()),
        "predict: 1,000 items": partial(client.predict, draw.pairs(draw.user())),
        "similar_users": partial(client.similar_users, draw.user()),
        "similar_users: k=1000": partial(client.similar_users, draw.user(), k=1_000),
        "audience": partial(audience, draw.item()),
        "audience: k=1000": partial(audience, draw.item(), k=1_000),
        "audience: seen=only": partial(audience, draw.item(), seen="only"),
        "search_items: a rare word": partial(client.search_items, "word4321"),
        "search_items: a prefix of all": partial(client.search_items, "wo"),
        "search_items: 16 words": partial(client.search_items, "word1 " * 16),
        "get_item": partial(client.get_item, draw.item()),
        "get_user": partial(client.get_user, LONG),
        "history: a long one": partial(client.history, LONG),
    }


def _writes(client: Client, draw: Draws) -> Calls:
    seed, numbers = draw.random.randrange(1_000), range(draw.size.items)
    changed = [synth.described(n, seed) for n in draw.random.choices(numbers, k=_BATCH)]
    added = [item | {"item_id": f"new{seed}-{n}"} for n, item in enumerate(changed)]
    users = [{"user_id": draw.user(), "age": seed} for _ in range(_BATCH)]
    item, visitor, account = f"item{seed}", f"visitor{seed}", f"account{seed}"
    return {
        "rate": partial(client.rate, draw.user(), draw.item(), 4),
        "rate: a long history": partial(client.rate, LONG, draw.item(), 4),
        "track": partial(client.track, visitor, draw.item()),
        "add_ratings: 1,000 users": partial(client.add_ratings, draw.pairs(rating=4)),
        "add_events: 1,000 of one user": partial(client.add_events, draw.pairs(visitor)),
        "merge_users": partial(client.merge_users, account, from_user_id=visitor),
        "take_back": partial(client.take_back, LONG, draw.item()),
        "delete_history": partial(client.delete_history, account),
        "replace_user": partial(client.replace_user, account, {"age": 30}),
        "update_user": partial(client.update_user, account, {"age": 31}),
        "update_users: 1,000": partial(client.update_users, users),
        "delete_user": partial(client.delete_user, account),
        "replace_item": partial(client.replace_item, item, {"title": "word1 word2"}),
        "update_item": partial(client.update_item, draw.item(), {"price": seed}),
        "recommend: just after that": partial(client.recommend, draw.user(), where=draw.cheap()),
        "update_items: 1,000": partial(client.update_items, changed),
        "update_items: 1,000 new": partial(client.update_items, added),
        "recommend: just after those": partial(client.recommend, draw.user(), where=draw.cheap()),
        "search_items: just after those": partial(client.search_items, "word1"),
        "delete_item": partial(client.delete_item, item),
    }


def _operations(client: Client, draw: Draws) -> Calls:
    return {
        "create_token": partial(client.create_token, draw.user()),
        "models": client.models,
        "activate_model": partial(client.activate_model, "latest"),
        "overview": client.overview,
        "health": client.health,
        "readiness": client.readiness,
    }
