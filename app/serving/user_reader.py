"""Reads users, and the catalogue, as of the last acknowledged write to any worker."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from foldin.app import metrics
from foldin.app.serving.deployment import Deployment
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.waiting import LoopBatcher, ThreadBatcher
from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import ABSENT
from foldin.core.store.replica import Replica

UserRequests = Sequence[tuple[Deployment, str | None]]
"""The users to read, each with their deployment. The id is None for an anonymous list."""


class ReadResult(NamedTuple):
    users: list[CachedUser]
    degraded: bool
    """The store did not answer, so the users come from the cache and may be stale."""


class UserReader:
    """Reads users from the cache, and checks their revisions against the store in batches.

    A local store is read on the event loop, and a remote one on a thread with a deadline.
    """

    def __init__(self, replica: Replica, deadline: float) -> None:
        self._replica = replica
        self._store = replica.store
        self._catalogue = replica.live.catalogue
        self._loop_batcher = LoopBatcher(self._read_if_quick)
        self._thread_batcher = ThreadBatcher(self._read_batch, deadline)

    async def read(self, wanted: UserRequests) -> ReadResult:
        try:
            users = await self._loop_batcher.submit(wanted) if self._store.local else None
            if users is None:
                users = await self._thread_batcher.submit(wanted)
            return ReadResult(users, degraded=False)
        except StoreUnavailable:
            metrics.STORE_ERRORS.labels("list").inc()
            return ReadResult(_from_cache(wanted), degraded=True)

    def _read_if_quick(self, requests: list[UserRequests]) -> Sequence[list[CachedUser] | None]:
        """Reads on the event loop. Gives None if the catalogue needs a sync, which can be slow."""
        users, catalogue_is_behind = self._check([each for wanted in requests for each in wanted])
        return [None] * len(requests) if catalogue_is_behind else _split_by_request(users, requests)

    def _read_batch(self, requests: list[UserRequests]) -> list[list[CachedUser]]:
        users, catalogue_is_behind = self._check([each for wanted in requests for each in wanted])
        if catalogue_is_behind:
            self._replica.sync_catalogue()
        return _split_by_request(users, requests)

    def _check(self, wanted: UserRequests) -> tuple[list[CachedUser], bool]:
        """Returns the current users, and whether the catalogue is behind the store.

        It takes one round trip if every user is cached and unchanged, and otherwise two.
        """
        users = _from_cache(wanted)
        named = [(row, user_id) for row, (_, user_id) in enumerate(wanted) if user_id is not None]
        catalogue_version, revisions = self._store.revisions([user_id for _, user_id in named])
        is_behind = catalogue_version > self._catalogue.version
        stale = {}
        for (row, user_id), revision in zip(named, revisions, strict=True):
            deployment = wanted[row][0]
            if revision == users[row].stored.revision:
                continue
            if revision == ABSENT:
                deployment.hot.drop(user_id)
                users[row] = deployment.unknown_user
            else:
                stale[row] = (user_id, revision)
        if stale:
            read = self._store.read_users([user_id for user_id, _ in stale.values()])
            for (row, (_, revision)), stored in zip(stale.items(), read, strict=True):
                users[row] = CachedUser(stored)
                # A write between the two round trips may have added items.
                is_behind |= stored.revision != revision
        return users, is_behind


def _split_by_request(
    users: list[CachedUser], requests: list[UserRequests]
) -> list[list[CachedUser]]:
    ends = accumulate(map(len, requests), initial=0)
    return [users[start:end] for start, end in pairwise(ends)]


def _from_cache(wanted: UserRequests) -> list[CachedUser]:
    return [
        deployment.hot.get(user_id or "") or deployment.unknown_user
        for deployment, user_id in wanted
    ]
