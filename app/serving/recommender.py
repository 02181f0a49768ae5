"""Answers requests for lists and predictions."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import cache

import numpy as np

from foldin.app import metrics
from foldin.app.schemas.options import ListOptions, ListRequest, Pair
from foldin.app.schemas.replies import ItemList, Prediction, Predictions
from foldin.app.serving.attribution import Attribution
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.lists import ListMaker
from foldin.app.serving.reader import Reader
from foldin.core.data.records import NO_TIME
from foldin.core.errors import InvalidInput
from foldin.core.model.model import Model
from foldin.core.model.predictions import predict
from foldin.core.ranking.query import Strategy

MAX_BATCH_ITEMS = 100_000
_USERS_PER_READ = 100

_lists_counter = cache(metrics.LISTS.labels)


class Recommender:
    def __init__(
        self, deployments: Deployments, reader: Reader, lists: ListMaker, attribution: Attribution
    ) -> None:
        self._deployments = deployments
        self._reader = reader
        self._lists = lists
        self._attribution = attribution

    async def serve(
        self,
        user_id: str | None,
        options: ListOptions,
        strategy: Strategy = "personalized",
        like: str | None = None,
    ) -> ItemList:
        deployment = self._deployments.split.deployment_for(user_id)
        (held,), degraded = await self._reader.read([(deployment, user_id)])
        model = deployment.model
        request_id = self._attribution.request_id(model.version, user_id)
        reply = self._lists.make(model, held, options, request_id, strategy, like)
        self._attribution.count_list(model.version, user_id)
        _lists_counter(reply["strategy"], deployment.make_hot(held)).inc()
        if degraded:
            reply["degraded"] = True
        return reply

    async def serve_batch(self, requests: Sequence[ListRequest]) -> list[ItemList]:
        if sum(request.k for request in requests) > MAX_BATCH_ITEMS:
            raise InvalidInput(f"k: a batch cannot ask for more than {MAX_BATCH_ITEMS:,} items")
        replies = []
        async for row, model, held, degraded in self._in_turns([each.user_id for each in requests]):
            uncounted = self._attribution.request_id(None, requests[row].user_id)
            replies.append(self._lists.make(model, held, requests[row], uncounted))
            if degraded:
                replies[-1]["degraded"] = True
        return replies

    async def predict(self, pairs: Sequence[Pair]) -> Predictions:
        predictions = [
            Prediction(user_id=pair.user_id, item_id=pair.item_id, rating=None) for pair in pairs
        ]
        rows_by_user = defaultdict(list)
        for row, pair in enumerate(pairs):
            rows_by_user[pair.user_id].append(row)
        reply = Predictions(predictions=predictions)
        catalogue, types = self._lists.live.catalogue, self._lists.settings.types
        user_ids = list(rows_by_user)
        async for place, model, held, degraded in self._in_turns(user_ids):
            rows = rows_by_user[user_ids[place]]
            items = catalogue.encode(pairs[row].item_id for row in rows)
            times = [pairs[row].timestamp for row in rows]
            moments = np.array([NO_TIME if time is None else time for time in times], np.int64)
            ratings = predict(model, held.user, types, items, moments)
            if ratings is not None:
                for row, rating in zip(rows, ratings.tolist(), strict=True):
                    predictions[row]["rating"] = rating
            if degraded:
                reply["degraded"] = True
        return reply

    async def _in_turns(
        self, user_ids: Sequence[str | None]
    ) -> AsyncIterator[tuple[int, Model, CachedUser, bool]]:
        """Each one's place, model and state, and whether that is degraded. Other requests get
        their turn in between."""
        split = self._deployments.split
        for start in range(0, len(user_ids), _USERS_PER_READ):
            page = user_ids[start : start + _USERS_PER_READ]
            wanted = [(split.deployment_for(user_id), user_id) for user_id in page]
            users, degraded = await self._reader.read(wanted)
            for row, (deployment, _) in enumerate(wanted):
                yield start + row, deployment.model, users[row], degraded
                await asyncio.sleep(0)
