"""Python clients for the HTTP service. They import nothing of the service itself."""

from foldin.client.clients import AsyncClient, Client
from foldin.client.errors import ApiError, InvalidRequest, NotAllowed, NotFound, Unavailable

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "InvalidRequest",
    "NotAllowed",
    "NotFound",
    "Unavailable",
]
