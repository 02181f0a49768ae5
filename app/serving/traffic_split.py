"""Divides the users between the active model version and a canary."""

import hashlib
from typing import NamedTuple

from foldin.app.serving.deployment import Deployment
from foldin.core.registry.versions import Version


class TrafficSplit(NamedTuple):
    """The deployments that serve. The canary gets `share` of the users, and `main` the rest."""

    main: Deployment
    canary: Deployment | None = None
    share: float = 0.0

    @property
    def serving(self) -> list[Deployment]:
        return [self.main, self.canary] if self.canary else [self.main]

    def find(self, version: Version) -> Deployment | None:
        return next((each for each in self.serving if each.version == version), None)

    def deployment_for(self, user_id: str | None) -> Deployment:
        """Assigns a user by a hash of their id and the canary's version.

        A growing share therefore keeps its users, and another canary gets a new sample of them.
        """
        if self.canary is None or user_id is None:
            return self.main
        digest = hashlib.blake2b(f"{self.canary.model.version} {user_id}".encode(), digest_size=8)
        return self.canary if int.from_bytes(digest.digest()) < self.share * 2**64 else self.main
