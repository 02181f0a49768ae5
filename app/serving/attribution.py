"""Counts the lists that each version serves, and credits positive interactions to them.

No list is stored. Its `request_id` carries the version and the time, signed for its user.
"""

import hashlib
import hmac
import threading
from collections import Counter
from typing import NamedTuple

from foldin.core.data.records import stamp
from foldin.core.registry.click_through import Audience, Counted, counter_name
from foldin.core.store.base import Store


class ServedList(NamedTuple):
    """What a valid `request_id` says about its list."""

    version: str
    audience: Audience
    served_at: int


class Attribution:
    """Signs and verifies request ids, and buffers the click-through counts."""

    def __init__(self, store: Store, secret: bytes) -> None:
        self._store = store
        self._signer = hashlib.blake2s(key=secret, digest_size=12, person=b"list")
        self._unsaved: Counter[tuple[str, Audience, Counted]] = Counter()
        self._lock = threading.Lock()

    def request_id(self, version: str | None, user_id: str | None) -> str:
        """Makes a signed id for a list. With no version, nothing is ever credited to it."""
        claim = f"{version or 'none'}.{stamp():x}"
        return f"{claim}.{self._signature(claim, user_id)}"

    def served_list(self, request_id: str, user_id: str) -> ServedList | None:
        """Decodes a request id. None unless its list was served to this user or anonymously."""
        claim, _, signature = request_id.rpartition(".")
        for owner in (user_id, None):
            if hmac.compare_digest(signature.encode(), self._signature(claim, owner).encode()):
                version, served_at = claim.split(".")
                if version != "none":
                    return ServedList(version, _audience(owner), int(served_at, 16))
        return None

    def count_list(self, version: str | None, user_id: str | None) -> None:
        if version is not None:
            with self._lock:
                self._unsaved[version, _audience(user_id), "lists"] += 1

    def count_click(self, served: ServedList) -> None:
        """Credits one positive interaction to a list, in the stored counter `picks`."""
        with self._lock:
            self._unsaved[served.version, served.audience, "picks"] += 1

    def save(self) -> None:
        """Adds the buffered counts to the store.

        A failed save is not retried: it may have been applied, and losing a second of both counts
        does not skew the rate.
        """
        with self._lock:
            counts, self._unsaved = self._unsaved, Counter()
        if counts:
            self._store.add_counts({counter_name(*key): count for key, count in counts.items()})

    def _signature(self, claim: str, user_id: str | None) -> str:
        signer = self._signer.copy()
        signer.update(f"{claim}\n{user_id or ''}".encode())
        return signer.hexdigest()


def _audience(user_id: str | None) -> Audience:
    return "anonymous" if user_id is None else "users"
