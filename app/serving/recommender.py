"""Answers requests for lists and predictions."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from app import metrics
from app.schemas.options import ListOptions, ListRequest, Pair
from app.schemas.replies import ItemList, Prediction, Predictions
from app.serving.attribution import Attribution
from app.serving.deployments import Deployments
from app.serving.lists import ListMaker
from app.serving.reader import Reader, Wanted
from core.errors import InvalidInput
from core.model.profile import predict
from core.ranking.query import Strategy
from core.records import NO_TIME

MAX_BATCH_ITEMS = 100_000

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
        wanted = self._with_deployments([request.user_id for request in requests])
        users, degraded = await self._reader.read(wanted)
        replies = []
        for request, (deployment, _), held in zip(requests, wanted, users, strict=True):
            uncounted = self._attribution.request_id(None, request.user_id)
            replies.append(self._lists.make(deployment.model, held, request, uncounted))
            if degraded:
                replies[-1]["degraded"] = True
            await asyncio.sleep(0)  # other requests get their turn
        return replies

    async def predict(self, pairs: Sequence[Pair]) -> Predictions:
        predictions = [
            Prediction(user_id=pair.user_id, item_id=pair.item_id, rating=None) for pair in pairs
        ]
        rows_by_user = defaultdict(list)
        for row, pair in enumerate(pairs):
            rows_by_user[pair.user_id].append(row)
        wanted = self._with_deployments(list(rows_by_user))
        users, degraded = await self._reader.read(wanted)
        catalogue, types = self._lists.live.catalogue, self._lists.settings.types
        for rows, (deployment, _), held in zip(rows_by_user.values(), wanted, users, strict=True):
            items = catalogue.encode(pairs[row].item_id for row in rows)
            times = [pairs[row].timestamp for row in rows]
            moments = np.array([NO_TIME if time is None else time for time in times], np.int64)
            ratings = predict(deployment.model, held.user, types, items, moments)
            if ratings is not None:
                for row, rating in zip(rows, ratings.tolist(), strict=True):
                    predictions[row]["rating"] = rating
            await asyncio.sleep(0)
        reply = Predictions(predictions=predictions)
        if degraded:
            reply["degraded"] = True
        return reply

    def _with_deployments(self, user_ids: Sequence[str | None]) -> Wanted:
        split = self._deployments.split
        return [(split.deployment_for(user_id), user_id) for user_id in user_ids]
