"""The `route` decorator, which gives a method the right type on both clients."""

from collections.abc import Callable, Coroutine
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Protocol, overload

from foldin.client.call import Call


class _SyncSender(Protocol):
    def _send[Reply](self, call: Call[Reply]) -> Reply: ...


class _AsyncSender(Protocol):
    async def _send[Reply](self, call: Call[Reply]) -> Reply: ...


class route[**Arguments, Reply]:  # noqa: N801 (a decorator, like `property`)
    """Turns a method that describes a call into one that makes it."""

    def __init__(self, describe: Callable[Concatenate[Any, Arguments], Call[Reply]]) -> None:
        @wraps(describe)
        def method(client: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
            return client._send(describe(client, *args, **kwargs))

        self._method = method

    @overload
    def __get__(self, client: _SyncSender, owner: type) -> Callable[Arguments, Reply]: ...
    @overload
    def __get__(
        self, client: _AsyncSender, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Reply]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        return self._method if client is None else MethodType(self._method, client)
