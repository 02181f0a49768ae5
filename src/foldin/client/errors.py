"""The errors that a failed call raises."""

from collections.abc import Mapping

import httpx


class ApiError(Exception):
    """The base class of all errors of a call."""

    def __init__(
        self,
        detail: str,
        status: int | None = None,
        fields: Mapping[str, str] | None = None,
        retry_after: int = 0,
    ) -> None:
        super().__init__(detail)
        self.status = status
        """The HTTP status, or None if no reply came."""
        self.fields = dict(fields or {})
        """What is wrong with each field that the service names."""
        self.retry_after = retry_after
        """The seconds that the service asked us to wait."""


class InvalidRequest(ApiError):
    """An id, record or option is wrong. Nothing was stored."""


class NotAllowed(ApiError):
    """The key or token is missing, wrong or expired, or does not reach this far."""


class NotFound(ApiError):
    """The named item, user or model version does not exist."""


class Unavailable(ApiError):
    """The service or its store is down or too busy. A write may or may not have been stored."""


_BY_STATUS: dict[int, type[ApiError]] = {
    **dict.fromkeys((400, 413, 414, 422), InvalidRequest),
    **dict.fromkeys((401, 403), NotAllowed),
    404: NotFound,
    **dict.fromkeys((429, 502, 503, 504), Unavailable),
}


def error_of(reply: httpx.Response) -> ApiError:
    """Makes the error for a failed reply: foldin's problem document, or anything from a proxy."""
    is_problem = reply.headers.get("content-type", "").startswith("application/problem+json")
    problem = reply.json() if is_problem else {}
    wait = reply.headers.get("retry-after", "")
    return _BY_STATUS.get(reply.status_code, ApiError)(
        problem.get("detail", f"HTTP {reply.status_code} {reply.reason_phrase}"),
        reply.status_code,
        {fault["field"]: fault["message"] for fault in problem.get("errors", ())},
        int(wait) if wait.isdecimal() else 0,
    )
