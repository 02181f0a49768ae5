"""Runs every kernel that a request can reach, so that none waits for the compiler."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

import numpy as np

from core.event_types import DEFAULT_TYPE, EventTypes
from core.history import NO_HISTORY, History, Record
from core.live.catalogue import Item
from core.live.change import describe_change
from core.live.live import Live
from core.model.content import ContentHead
from core.model.fresh import with_fresh_items
from core.model.model import Model
from core.model.profile import fold_in, predict
from core.ranking.pipeline import rank
from core.ranking.query import Query, Strategy
from core.user import User

_ITEMS = 6


def warming_up(model: Model, types: EventTypes) -> Iterator[object]:
    """Step by step, on a made-up catalogue whose items are all new to the model, and one user."""
    live = Live()
    items = [Item(str(n), n, {"tag": "a", "title": "a"}) for n in range(_ITEMS)]
    live.catalogue.update(list(enumerate(items)), version=1)
    live.catalogue.search("a", 1)
    records = [Record(0, None, 1.0, 1), Record(1, DEFAULT_TYPE, None, 2)]
    user = User(NO_HISTORY.merged(History.of(records)))
    if change := describe_change(NO_HISTORY, user.history, types, live.trending.picks):
        live.apply(change)
    blank = replace(model, popularity=model.popularity[:0], content=ContentHead())

    for each in (model, with_fresh_items(blank, live)):
        profile = fold_in(each, user, types, tags={"tag": "a"})
        yield predict(each, user, types, np.zeros(1, np.int32), np.ones(1, np.int64))
        for strategy in get_args(Strategy):
            query = Query(strategy, 4, profile, diversity=0.5, explore=0.5, explain=True)
            yield rank(each, live, query)
        yield rank(each, live, Query("personalized", 4, profile))
