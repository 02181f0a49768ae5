"""Reads users, and the catalogue, as of the last acknowledged write to any worker."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from foldin.app import metrics
from foldin.app.serving.deployment import Deployment
from foldin.app.serving.hot_users import CachedUser
from foldin.app.serving.waiting import Batcher, Turns
from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import ABSENT
from foldin.core.store.replica import Replica

Wanted = Sequence[tuple[Deployment, str | None]]
"""Each user, or None for nobody, with the deployment that serves them."""


class Reading(NamedTuple):
    users: list[CachedUser]
    degraded: bool
    """The store did not answer, so these are the users as the worker last knew them."""


class Reader:
    def __init__(self, replica: Replica, deadline: float) -> None:
        self._replica = replica
        self._store = replica.store
        self._catalogue = replica.live.catalogue
        self._on_the_loop = Turns(self._read_if_quick)
        self._on_a_thread = Batcher(self._read_together, deadline)

    async def read(self, wanted: Wanted) -> Reading:
        try:
            users = await self._on_the_loop.submit(wanted) if self._store.local else None
            if users is None:
                users = await self._on_a_thread.submit(wanted)
            return Reading(users, degraded=False)
        except StoreUnavailable:
            metrics.STORE_ERRORS.labels("list").inc()
            return Reading(_as_held(wanted), degraded=True)

    def _read_if_quick(self, requests: list[Wanted]) -> Sequence[list[CachedUser] | None]:
        """Catching up with the catalogue can take long, so that is left to the thread."""
        users, catalogue_is_behind = self._check([each for wanted in requests for each in wanted])
        return [None] * len(requests) if catalogue_is_behind else _shared_out(users, requests)

    def _read_together(self, requests: list[Wanted]) -> list[list[CachedUser]]:
        users, catalogue_is_behind = self._check([each for wanted in requests for each in wanted])
        if catalogue_is_behind:
            self._replica.sync_catalogue()
        return _shared_out(users, requests)

    def _check(self, wanted: Wanted) -> tuple[list[CachedUser], bool]:
        """One round trip if every user is hot and unchanged, and otherwise two."""
        users = _as_held(wanted)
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
                users[row] = deployment.nobody
            else:
                stale[row] = (user_id, revision)
        if stale:
            read = self._store.read_users([user_id for user_id, _ in stale.values()])
            for (row, (_, revision)), stored in zip(stale.items(), read, strict=True):
                users[row] = CachedUser(stored)
                # Written again between the two trips, so perhaps with items that are newer still.
                is_behind |= stored.revision != revision
        return users, is_behind


def _shared_out(users: list[CachedUser], requests: list[Wanted]) -> list[list[CachedUser]]:
    ends = accumulate(map(len, requests), initial=0)
    return [users[start:end] for start, end in pairwise(ends)]


def _as_held(wanted: Wanted) -> list[CachedUser]:
    return [
        deployment.hot.get(user_id or "") or deployment.nobody for deployment, user_id in wanted
    ]
