"""Python clients for the HTTP service. They import nothing else of foldin.

The imports are lazy, so that the service can use `foldin.client.replies` without loading httpx.
"""

lazy from foldin.client.clients import AsyncClient, Client
lazy from foldin.client.errors import ApiError, InvalidRequest, NotAllowed, NotFound, Unavailable

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "InvalidRequest",
    "NotAllowed",
    "NotFound",
    "Unavailable",
]
