"""Runs every kernel that a request can reach, so that none waits for the compiler."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

import numpy as np

from foldin.client.replies import Strategy
from foldin.core.catalogue.item import Item
from foldin.core.data.event_types import DEFAULT_TYPE, EventTypes
from foldin.core.data.history import NO_HISTORY, History, Record
from foldin.core.data.user import User
from foldin.core.live.change import describe_change
from foldin.core.live.live import Live
from foldin.core.model.content import Content
from foldin.core.model.model import Model
from foldin.core.model.predictions import predict
from foldin.core.model.profile import fold_in
from foldin.core.ranking.new_items import with_new_items
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query

_ITEMS = 6


def warming_up(model: Model, types: EventTypes) -> Iterator[object]:
    """Rank every kind of list on a made-up catalogue and user, yielding after each.

    It ranks with the model as it is, and with all the items folded in as new ones.
    """
    live = Live()
    items = [Item(str(n), n, {"tag": "a", "title": "a"}) for n in range(_ITEMS)]
    live.catalogue.update(list(enumerate(items)), version=1)
    live.catalogue.search("a", 1)
    records = [Record(0, None, 1.0, 1), Record(1, DEFAULT_TYPE, None, 2)]
    user = User(NO_HISTORY.merged(History.of(records)))
    if change := describe_change(NO_HISTORY, user.history, types, live.trending.popularity):
        live.apply(change)
    blank = replace(model.with_components(Content()), popularity=model.popularity[:0])

    for each in (model, with_new_items(blank, live)):
        profile = fold_in(each, user, types, tags={"tag": "a"})
        yield predict(each, user, types, np.zeros(1, np.int32), np.ones(1, np.int64))
        for strategy in get_args(Strategy):
            query = Query(strategy, 4, profile, diversity=0.5, explore=0.5, explain=True)
            yield rank(each, live, query)
        yield rank(each, live, Query("personalized", 4, profile))
