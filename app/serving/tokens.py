"""Signed, short-lived tokens, each for one user. Nothing about them is stored."""

import hmac
import math
import time

from foldin.app.schemas.replies import Token
from foldin.core.data.records import SECOND, format_time

PREFIX = b"user."


class Tokens:
    def __init__(self, secret: bytes, api_keys: list[bytes]) -> None:
        # Derived from the API keys, so that retiring a key revokes its tokens.
        self._keys = [hmac.digest(secret, key, "sha256") for key in api_keys or [b""]]

    def issue(self, user_id: str, seconds: int) -> Token:
        expiry = math.ceil(time.time()) + seconds
        claim = b"%b%b.%d" % (PREFIX, user_id.encode().hex().encode(), expiry)
        token = b"%b.%b" % (claim, _signature(self._keys[0], claim))
        return {"token": token.decode(), "expires_at": str(format_time(expiry * SECOND))}

    def user_of(self, token: bytes) -> str | None:
        """Returns the token's user id, or None if it has expired or its signature is wrong."""
        claim, _, signature = token.rpartition(b".")
        if not any(hmac.compare_digest(signature, _signature(key, claim)) for key in self._keys):
            return None
        _, user_id, expiry = claim.split(b".")
        return bytes.fromhex(user_id.decode()).decode() if time.time() < int(expiry) else None


def _signature(key: bytes, claim: bytes) -> bytes:
    return hmac.digest(key, claim, "sha256").hex().encode()
