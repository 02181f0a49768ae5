"""Answers requests for lists and predictions."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import cache

import numpy as np

from foldin.app import metrics
from foldin.app.schemas.options import ListOptions, ListRequest, Pair
from foldin.app.schemas.replies import ItemList, Prediction, Predictions
from foldin.app.serving.attribute_view import AttributeView
from foldin.app.serving.attribution import Attribution
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.lists import ListMaker
from foldin.app.serving.user_reader import UserReader
from foldin.client.replies import Strategy
from foldin.core.data.records import NO_TIME
from foldin.core.errors import InvalidInput
from foldin.core.model.model import Model
from foldin.core.model.predictions import predict

MAX_BATCH_ITEMS = 100_000
_USERS_PER_READ = 100

_lists_counter = cache(metrics.LISTS.labels)


class Recommender:
    def __init__(
        self,
        deployments: Deployments,
        reader: UserReader,
        lists: ListMaker,
        attribution: Attribution,
    ) -> None:
        self._deployments = deployments
        self._reader = reader
        self._lists = lists
        self._attribution = attribution

    async def serve(
        self,
        user_id: str | None,
        options: ListOptions,
        view: AttributeView,
        strategy: Strategy = "personalized",
        seed_item: str | None = None,
    ) -> ItemList:
        """Makes one list, counts it as served, and caches its user."""
        deployment = self._deployments.split.deployment_for(user_id)
        (cached,), degraded = await self._reader.read([(deployment, user_id)])
        model = deployment.model
        request_id = self._attribution.request_id(model.version, user_id)
        reply = self._lists.make(model, cached, options, view, request_id, strategy, seed_item)
        self._attribution.count_list(model.version, user_id)
        _lists_counter(reply["strategy"], deployment.make_hot(cached)).inc()
        if degraded:
            reply["degraded"] = True
        return reply

    async def serve_batch(
        self, requests: Sequence[ListRequest], view: AttributeView
    ) -> list[ItemList]:
        """Makes many lists, without counting them or caching their users."""
        if sum(request.k for request in requests) > MAX_BATCH_ITEMS:
            raise InvalidInput(f"k: a batch cannot ask for more than {MAX_BATCH_ITEMS:,} items")
        replies = []
        async for row, model, cached, degraded in self._each_user(
            [each.user_id for each in requests]
        ):
            uncounted = self._attribution.request_id(None, requests[row].user_id)
            replies.append(self._lists.make(model, cached, requests[row], view, uncounted))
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
        async for index, model, cached, degraded in self._each_user(user_ids):
            rows = rows_by_user[user_ids[index]]
            items = catalogue.encode(pairs[row].item_id for row in rows)
            times = [pairs[row].timestamp for row in rows]
            moments = np.array([NO_TIME if time is None else time for time in times], np.int64)
            ratings = predict(model, cached.user, types, items, moments)
            if ratings is not None:
                for row, rating in zip(rows, ratings.tolist(), strict=True):
                    predictions[row]["rating"] = rating
            if degraded:
                reply["degraded"] = True
        return reply

    async def _each_user(
        self, user_ids: Sequence[str | None]
    ) -> AsyncIterator[tuple[int, Model, CachedUser, bool]]:
        """Yields each user's index, model, cached user and whether the read was degraded.

        Other requests can run between two users.
        """
        split = self._deployments.split
        for start in range(0, len(user_ids), _USERS_PER_READ):
            page = user_ids[start : start + _USERS_PER_READ]
            wanted = [(split.deployment_for(user_id), user_id) for user_id in page]
            users, degraded = await self._reader.read(wanted)
            for row, (deployment, _) in enumerate(wanted):
                yield start + row, deployment.model, users[row], degraded
                await asyncio.sleep(0)
