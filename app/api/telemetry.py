"""Gives each request an id, times it, and logs it."""

import logging
import re
import secrets
import time
from functools import cache
from itertools import count

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldin.app import metrics
from foldin.app.api.problems import problem
from foldin.app.logs import logger

_VALID_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_FAILURE_LOG_SECONDS = 1.0
"""At most one 5xx is logged in this time, so that an outage does not flood the log."""

_timer = cache(metrics.REQUEST_SECONDS.labels)


class Telemetry:
    """ASGI middleware for request ids, latency metrics, the access log and 500 replies.

    It records no path, query or header, since those hold user ids and secrets.
    """

    def __init__(self, app: ASGIApp, *, log_every_request: bool) -> None:
        self._app = app
        self._log_every_request = log_every_request
        self._worker = secrets.token_hex(4).encode()
        self._numbers = count(1)
        self._quiet_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, bug = time.perf_counter(), 0, None
        request_id = self._request_id(scope)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            bug = error
            if not status:
                reply = problem(500, "this is a bug in foldin; the service's log has the details")
                await reply(scope, receive, send_with_id)

        seconds = time.perf_counter() - started
        route = scope["route"].path if "route" in scope else "other"
        _timer(scope["method"], route, status).observe(seconds)
        if bug or self._log_every_request or (status >= 500 and self._may_log_failure(started)):
            fields = {
                "request_id": request_id.decode(),
                "method": scope["method"],
                "route": route,
                "status": status,
                "ms": round(seconds * 1000, 2),
            }
            level = logging.ERROR if status >= 500 else logging.INFO
            message = scope.get("failure", "request")
            logger.log(level, "%s", message, exc_info=bug, extra={"fields": fields})

    def _request_id(self, scope: Scope) -> bytes:
        """Returns the caller's `X-Request-Id` if it is valid, or else a new id."""
        for name, value in scope["headers"]:
            if name == b"x-request-id" and _VALID_ID.fullmatch(value):
                return bytes(value)
        return b"%b-%x" % (self._worker, next(self._numbers))

    def _may_log_failure(self, moment: float) -> bool:
        if moment < self._quiet_until:
            return False
        self._quiet_until = moment + _FAILURE_LOG_SECONDS
        return True
