"""Turns errors into RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import Request, Response
from starlette.exceptions import HTTPException

from foldin.app import metrics
from foldin.app.schemas.fields import InvalidFields
from foldin.app.schemas.replies import Problem
from foldin.core.errors import DamagedModel, DoesNotExist, InvalidInput, StoreUnavailable

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "1"}

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused.", "content": _PROBLEM},
    503: {"description": "The store is down, or the service overloaded.", "content": _PROBLEM},
}


def problem(
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    faults: list[tuple[str, str]] | None = None,
) -> Response:
    title = HTTPStatus(status).phrase
    document = Problem(type="about:blank", title=title, status=status, detail=detail)
    if faults:
        document["errors"] = [{"field": field, "message": message} for field, message in faults]
    return Response(msgspec.json.encode(document), status, headers, MEDIA_TYPE)


async def error_response(request: Request, error: Exception) -> Response:
    """Maps an expected error to its reply, and re-raises any other."""
    match error:
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case InvalidFields():
            return problem(422, str(error), faults=error.faults)
        case InvalidInput():
            return problem(422, str(error))
        case DoesNotExist():
            return problem(404, str(error))
        case DamagedModel():
            return problem(409, str(error))
        case StoreUnavailable():
            metrics.STORE_ERRORS.labels("request").inc()
            status, detail, headers = 503, str(error), RETRY_SOON
        case _:
            raise error
    if status >= 500:
        request.scope["failure"] = detail  # for the log
    return problem(status, detail, headers)
