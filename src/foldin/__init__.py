"""foldin: recommendations that learn from a rating before the next request."""

lazy from foldin.client import (
    ApiError,
    AsyncClient,
    Client,
    InvalidRequest,
    NotAllowed,
    NotFound,
    Unavailable,
)

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "InvalidRequest",
    "NotAllowed",
    "NotFound",
    "Unavailable",
]
