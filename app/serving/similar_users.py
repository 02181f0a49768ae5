"""Finds the hot users whose taste vectors are nearest to a user's or an item's."""

import time
from collections.abc import Callable
from functools import cache
from itertools import islice

import numpy as np

from foldin.app.schemas.replies import Neighbour, UserList
from foldin.app.serving.deployment import Deployment
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.items import present_code
from foldin.app.serving.pacing import Cooldown
from foldin.app.serving.waiting import on_a_thread
from foldin.client.arguments import Seen
from foldin.core.data.event_types import EventTypes
from foldin.core.model.profile import seed_profile
from foldin.core.numeric.arrays import Floats
from foldin.core.store.replica import Replica

_CATCH_UP_SECONDS = 0.05
"""The most that a search first spends on loading recently written users."""


class SimilarUsers:
    """Searches under the main version only, since two versions' vectors are not comparable."""

    def __init__(self, replica: Replica, deployments: Deployments, types: EventTypes) -> None:
        self._replica = replica
        self._deployments = deployments
        self._types = types
        # Catching up can be costly: SQLite scans all users to find the recently written ones.
        self._cooldown = Cooldown(10, free_seconds=0.02, cost_clock=time.thread_time)

    async def of_user(self, user_id: str, k: int) -> UserList:
        def find() -> UserList:
            deployment = self._deployments.split.main
            (stored,) = self._replica.store.read_users([user_id])
            taste = CachedUser(stored).taste(deployment.model, self._types)
            self._catch_up(deployment)
            return _nearest(deployment, taste, k, lambda cached: cached.stored.user_id != user_id)

        return await on_a_thread(find)

    async def of_item(self, item_id: str, k: int, seen: Seen) -> UserList:
        def find() -> UserList:
            deployment, types = self._deployments.split.main, self._types
            self._replica.sync_catalogue()
            code = present_code(self._replica.live, item_id)

            def has_seen(cached: CachedUser) -> bool:
                if code not in cached.user.history.records["item"]:
                    return False
                profile = cached.profile(deployment.model, types)
                return code in profile.seen

            def qualifies(cached: CachedUser) -> bool:
                return seen == "include" or has_seen(cached) == (seen == "only")

            taste = seed_profile(deployment.model, np.array([code], np.int32), types).taste
            self._catch_up(deployment)
            return _nearest(deployment, taste, k, qualifies)

        return await on_a_thread(find)

    def _catch_up(self, deployment: Deployment) -> None:
        """Loads the users who were recently written, through this worker or another."""
        if self._cooldown.is_ready:
            with self._cooldown.running():
                deployment.preload_users(_CATCH_UP_SECONDS, catch_up=True)


def _nearest(
    deployment: Deployment, taste: Floats, k: int, qualifies: Callable[[CachedUser], bool]
) -> UserList:
    """The `k` nearest users who qualify. The search widens until it has them or runs out."""
    count = closest = 2 * k + 10
    checked, qualifies = set[str](), cache(qualifies)
    while True:
        scores = deployment.hot.nearest(taste, count)
        found = [cached for user_id in scores if (cached := deployment.hot.get(user_id))]
        chosen = list(islice(filter(qualifies, found), k))
        # Recheck only the nearest and the chosen: if few qualify, `found` is most of the cache.
        unchecked = [
            cached for cached in {*found[:closest], *chosen} if cached.stored.user_id not in checked
        ]
        checked.update(cached.stored.user_id for cached in unchecked)
        if deployment.recheck(unchecked):
            continue  # a user was deleted or has changed, so search again
        user_ids = [cached.stored.user_id for cached in chosen]
        if len(user_ids) == k or len(scores) < count:
            users = [Neighbour(user_id=user_id, score=scores[user_id]) for user_id in user_ids]
            return {"model": deployment.model.version, "users": users}
        count *= 4
