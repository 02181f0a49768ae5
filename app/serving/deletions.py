"""Deletes users: from the store, from their tokens' reach, and from every worker's memory.

No list depends on the last, since a cached user is checked against the store before each use.
"""

from contextlib import suppress

from foldin.app.serving.deployments import Deployments
from foldin.app.serving.group_commit import GroupCommit
from foldin.app.serving.pacing import Cooldown
from foldin.app.serving.waiting import on_a_thread
from foldin.core.data.records import stamp
from foldin.core.data.user import User
from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import Store
from foldin.core.store.tombstones import Tombstone, Tombstones

_LAST_DELETION = "last-deletion"
"""The key of a value that changes after each deletion. It holds no user id."""
_COOLDOWN_FACTOR = 19
"""A check covers every hot user. This keeps checks to a twentieth of the time."""


class Deletions:
    """Deletes users, and signals that to the other workers through one value in the store.

    A full store deletes a user but refuses the tombstone and the signal. `save` writes them later.
    """

    def __init__(
        self, store: Store, commits: GroupCommit, tombstones: Tombstones, deployments: Deployments
    ) -> None:
        self._store = store
        self._commits = commits
        self._tombstones = tombstones
        self._deployments = deployments
        self._handled: bytes | None = None
        self._must_signal = False
        self._cooldown = Cooldown(_COOLDOWN_FACTOR)

    async def delete(self, user_id: str) -> None:
        """Deletes a user. An unknown one leaves no trace."""
        if await on_a_thread(lambda: self._add_tombstone(user_id)):
            await self._commits.write({user_id: lambda _: None})
            with suppress(StoreUnavailable):
                await on_a_thread(lambda: self._evict(user_id))

    def save(self) -> None:
        """Writes the tombstones and the signal that the store has refused so far."""
        self._tombstones.save()
        if self._must_signal:
            self._signal()

    def follow(self) -> None:
        """Rechecks all hot users if any worker has signalled a deletion."""
        last = self._store.read_value(_LAST_DELETION)
        if last != self._handled and self._cooldown.is_ready:
            with self._cooldown.running():
                for deployment in self._deployments.split.serving:
                    deployment.cancel_scan()
                    deployment.recheck(deployment.hot.snapshot())
            self._handled = last

    def _add_tombstone(self, user_id: str) -> bool:
        """Adds a user's tombstone. False if there is no such user."""
        (stored,) = self._store.read_users([user_id], vectors=False)
        if stored.document is None:
            self._store.ensure_durable()
            return False
        moment, times = stamp(), User.unpack(stored.document).history.records["time"]
        with suppress(StoreUnavailable):
            self._tombstones.add(user_id, Tombstone(moment, int(times.max(initial=moment))))
        return True

    def _evict(self, user_id: str) -> None:
        """Evicts a deleted user from this worker, and signals the others."""
        for deployment in self._deployments.split.serving:
            deployment.hot.drop(user_id)
        self._signal()

    def _signal(self) -> None:
        self._must_signal = False
        try:
            # If the swap fails, another worker has just changed the value, which does as well.
            old = self._store.read_value(_LAST_DELETION)
            self._store.swap_value(_LAST_DELETION, old, b"%d" % stamp())
        except StoreUnavailable:
            self._must_signal = True
            raise
