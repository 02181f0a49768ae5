"""Authentication and authorization, by the operator's API key or by a user's token."""

import hmac
import math
import time
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

from starlette.exceptions import HTTPException
from starlette.types import Scope

from foldin.app.serving.tokens import PREFIX, Claim, Tokens
from foldin.core.settings import Settings


class Access(Enum):
    """Who may call a route. Where no API key is set, a caller with no token is the operator."""

    PUBLIC = auto()
    KEY = auto()
    KEY_OR_TOKEN = auto()
    """A token reaches only its own user."""


@dataclass(frozen=True)
class Identity:
    """An authenticated caller."""

    token: Claim | None = None
    """None for the operator."""

    @property
    def user_id(self) -> str | None:
        """The token's user, or None for the operator."""
        return self.token.user_id if self.token else None

    @property
    def is_operator(self) -> bool:
        return self.token is None

    def check_users(self, *user_ids: str | None) -> None:
        """Raises 403 if the caller has a token and any of these is another user."""
        if not self.is_operator and any(each not in (None, self.user_id) for each in user_ids):
            raise HTTPException(403, "user_id: a token reaches only its own user")


OPERATOR = Identity()


class Authenticator:
    """Identifies callers by their `Authorization` header."""

    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        self._keys = settings.api_keys
        self._tokens = tokens
        self._rate_limiter = _RateLimiter(settings.token_requests_per_minute)

    def authorize(self, scope: Scope, *, accept_tokens: bool) -> Identity:
        """Returns the caller, or raises 401, 403 or 429."""
        caller = self._identify(dict(scope["headers"]).get(b"authorization", b""))
        if not (caller.is_operator or accept_tokens):
            raise HTTPException(403, "this route needs the API key, not a user's token")
        return caller

    def _identify(self, authorization: bytes) -> Identity:
        scheme, _, credential = authorization.partition(b" ")
        if scheme.lower() == b"bearer":
            if any(hmac.compare_digest(credential, key) for key in self._keys):
                return OPERATOR
            if credential.startswith(PREFIX):
                if claim := self._tokens.verify(credential):
                    self._rate_limiter.count_request(claim.user_id)
                    return Identity(claim)
                raise _unauthorized("the token has expired, or is not valid")
        if self._keys:
            raise _unauthorized("send the API key or a user's token as 'Authorization: Bearer …'")
        return OPERATOR


class _RateLimiter:
    """Limits requests per minute. It counts by user, so a new token buys no more requests."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._counts: Counter[str] = Counter()
        self._window_end = 0.0

    def count_request(self, user_id: str) -> None:
        moment = time.monotonic()
        if moment >= self._window_end:
            self._counts.clear()
            self._window_end = moment + 60
        self._counts[user_id] += 1
        if self._counts[user_id] > self._per_minute:
            detail = f"a user's tokens cannot make more than {self._per_minute:,} requests a minute"
            wait = math.ceil(self._window_end - moment)
            raise HTTPException(429, detail, {"Retry-After": str(wait)})


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
