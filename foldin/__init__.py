"""foldin: recommendations that learn from a rating before the next request."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foldin.client import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The clients load on first use, so that the command line does not wait for httpx."""
        return getattr(import_module("foldin.client"), name)
