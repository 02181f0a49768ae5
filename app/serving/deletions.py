"""Evicts deleted users from every worker's memory.

No reply depends on this, since a cached user is checked against the store before each use.
"""

from foldin.app.serving.deployments import Deployments
from foldin.app.serving.pacing import Cooldown
from foldin.core.data.records import stamp
from foldin.core.store.base import Store

_LAST_DELETION = "last-deletion"
"""The key of a value that changes after each deletion. It holds no user id."""
_COOLDOWN_FACTOR = 19
"""A check covers every hot user. This keeps checks to a twentieth of the time."""


class Deletions:
    """Signals deletions between workers, through one value in the store."""

    def __init__(self, store: Store, deployments: Deployments) -> None:
        self._store = store
        self._deployments = deployments
        self._handled: bytes | None = None
        self._cooldown = Cooldown(_COOLDOWN_FACTOR)

    def announce(self, user_id: str) -> None:
        """Evicts a deleted user from this worker, and signals the others."""
        for deployment in self._deployments.split.serving:
            deployment.hot.drop(user_id)
        # If the swap fails, another worker has just changed the value, which does as well.
        old = self._store.read_value(_LAST_DELETION)
        self._store.swap_value(_LAST_DELETION, old, b"%d" % stamp())

    def follow(self) -> None:
        """Rechecks all hot users if any worker has signalled a deletion."""
        last = self._store.read_value(_LAST_DELETION)
        if last != self._handled and self._cooldown.is_ready:
            with self._cooldown.running():
                for deployment in self._deployments.split.serving:
                    deployment.cancel_scan()
                    deployment.recheck(deployment.hot.snapshot())
            self._handled = last
