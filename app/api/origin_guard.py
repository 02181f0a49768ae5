"""Protects a service that has no API key from web pages in the operator's browser."""

import re
from collections.abc import Sequence
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from foldin.app.api.problems import problem
from foldin.app.loopback import is_loopback

_PORT = re.compile(r":\d+$")


class OriginGuard:
    """ASGI middleware that refuses cross-site requests and DNS rebinding.

    The Origin header reveals the first. The Host header reveals the second, in which a page points
    its own name at the loopback address.
    """

    def __init__(self, app: ASGIApp, allowed_origins: Sequence[str]) -> None:
        self._app = app
        self._allowed = frozenset(allowed_origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin", b"")
        refusal = _refusal(host.decode("latin-1"), origin.decode("latin-1"), self._allowed)
        await (problem(403, refusal) if refusal else self._app)(scope, receive, send)


@lru_cache(64)
def _refusal(host: str, origin: str, allowed: frozenset[str]) -> str | None:
    if not is_loopback(_PORT.sub("", host)):
        return "Host: without FOLDIN_API_KEY, the service answers only as localhost"
    if origin and origin != f"http://{host}" and origin not in allowed:
        return "Origin: this page's origin is not in FOLDIN_CORS_ORIGINS"
    return None
