"""Signed, short-lived tokens, each for one user. Nothing about them is stored."""

import hmac
import math
import time
from typing import NamedTuple

from foldin.app.schemas.replies import Token
from foldin.core.data.records import SECOND, format_time, stamp
from foldin.core.store.tombstones import Tombstone, Tombstones

PREFIX = b"user."


class Claim(NamedTuple):
    """What a valid token says."""

    user_id: str
    issued_at: int

    def is_revoked_by(self, tombstone: Tombstone | None) -> bool:
        return tombstone is not None and self.issued_at <= tombstone.deleted_at


class Tokens:
    def __init__(
        self, secret: bytes, api_keys: list[bytes], tombstones: Tombstones | None = None
    ) -> None:
        # Derived from the API keys, so that retiring a key revokes its tokens.
        self._keys = [hmac.digest(secret, key, "sha256") for key in api_keys or [b""]]
        self._tombstones = tombstones

    def issue(self, user_id: str, seconds: int) -> Token:
        expiry = math.ceil(time.time()) + seconds
        claim = b"%b%b.%d.%d" % (PREFIX, user_id.encode().hex().encode(), expiry, stamp())
        token = b"%b.%b" % (claim, _signature(self._keys[0], claim))
        return {"token": token.decode(), "expires_at": str(format_time(expiry * SECOND))}

    def verify(self, token: bytes) -> Claim | None:
        """Returns the token's claim, or None if it is forged, expired or revoked."""
        signed, _, signature = token.rpartition(b".")
        if not any(hmac.compare_digest(signature, _signature(key, signed)) for key in self._keys):
            return None
        _, user_id, expiry, *rest = signed.split(b".")
        # foldin 0.1 signed no time of issue: its tokens count as older than any deletion.
        issued_at = int(rest[0]) if rest else 0
        claim = Claim(bytes.fromhex(user_id.decode()).decode(), issued_at)
        return claim if time.time() < int(expiry) and not self.is_revoked(claim) else None

    def is_revoked(self, claim: Claim) -> bool:
        """Whether this worker knows that the user was deleted after the token was issued."""
        if self._tombstones is None:
            return False
        return claim.is_revoked_by(self._tombstones.get(claim.user_id))


def _signature(key: bytes, claim: bytes) -> bytes:
    return hmac.digest(key, claim, "sha256").hex().encode()
