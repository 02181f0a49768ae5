"""Who is calling: the operator, with the key, or one user's browser, with a token."""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from starlette.exceptions import HTTPException

from app.serving.tokens import PREFIX, Tokens
from core.settings import Settings


@dataclass(frozen=True)
class Identity:
    user_id: str | None = None
    """Whose token it is. None for the operator."""

    @property
    def is_operator(self) -> bool:
        return self.user_id is None

    def act_for(self, *user_ids: str | None) -> None:
        if not self.is_operator and any(each not in (None, self.user_id) for each in user_ids):
            raise HTTPException(403, "user_id: a token reaches only its own user")


OPERATOR = Identity()

Caller = Annotated[Identity, Depends(lambda: None)]
"""Filled in by `Route`. A route that takes it accepts tokens; the others need the key."""


class Credentials:
    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        self._keys = settings.api_keys
        self._tokens = tokens

    def identify(self, authorization: bytes) -> Identity:
        scheme, _, credential = authorization.partition(b" ")
        if scheme.lower() == b"bearer":
            if any(hmac.compare_digest(credential, key) for key in self._keys):
                return OPERATOR
            if credential.startswith(PREFIX):
                if user_id := self._tokens.holder(credential):
                    return Identity(user_id)
                raise _unauthorized("the token has expired, or is not valid")
        if self._keys:
            raise _unauthorized("send the API key or a user's token as 'Authorization: Bearer …'")
        return OPERATOR


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
