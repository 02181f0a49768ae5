"""foldin: recommendations that learn from a rating before the next request."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "InvalidRequest",
    "NotAllowed",
    "NotFound",
    "Unavailable",
]

if TYPE_CHECKING:
    from foldin.client import (
        ApiError,
        AsyncClient,
        Client,
        InvalidRequest,
        NotAllowed,
        NotFound,
        Unavailable,
    )
else:

    def __getattr__(name: str) -> object:
        """The clients load on first use, so that the command line does not wait for httpx."""
        if name not in __all__:
            raise AttributeError(f"module 'foldin' has no attribute {name!r}")
        return getattr(import_module("foldin.client"), name)
