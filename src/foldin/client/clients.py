"""The synchronous and the asynchronous client."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Self

import httpx

from foldin.client.call import Call
from foldin.client.replies import ItemList
from foldin.client.retries import TRANSIENT_FAILURES, Retries
from foldin.client.routes import Routes

DEFAULT_URL = "http://127.0.0.1:8000"


class _BaseClient[Http: (httpx.Client, httpx.AsyncClient), Transport](Routes):
    _http_class: Callable[..., Http]

    def __init__(
        self,
        url: str = DEFAULT_URL,
        api_key: str | None = None,
        *,
        timeout: float = 10,
        retries: int = 3,
        transport: Transport | None = None,
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("url must start with http:// or https://")
        self._http: Http = self._http_class(
            base_url=url, headers=_headers(api_key), timeout=timeout, transport=transport
        )
        self._retries = retries


class Client(_BaseClient[httpx.Client, httpx.BaseTransport]):
    """A synchronous client for the service. Threads may share one.

    `api_key` is the service's key or a user's token. `timeout` is in seconds, for each step of an
    attempt: connecting, sending, and waiting for the reply.
    """

    _http_class = httpx.Client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def pages[**Arguments](
        self,
        fetch: Callable[Arguments, ItemList],
        /,
        *args: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Iterator[ItemList]:
        """A list's pages, each fetched when it is needed: `pages(client.recommend, "ada")`."""
        while True:
            page = fetch(*args, **options)
            options["cursor"] = page["next_cursor"]
            yield page
            if options["cursor"] is None:
                return

    def _send[Reply](self, call: Call[Reply]) -> Reply:
        request, retries = call.request(self._http), Retries(self._retries)
        while True:
            try:
                return call.result(self._http.send(request))
            except TRANSIENT_FAILURES as failure:
                time.sleep(retries.pause_after(failure))


class AsyncClient(_BaseClient[httpx.AsyncClient, httpx.AsyncBaseTransport]):
    """`Client` for asyncio: the same arguments and methods, awaited."""

    _http_class = httpx.AsyncClient

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def pages[**Arguments](
        self,
        fetch: Callable[Arguments, Awaitable[ItemList]],
        /,
        *args: Arguments.args,
        **options: Arguments.kwargs,
    ) -> AsyncIterator[ItemList]:
        """A list's pages, each fetched when it is needed: `pages(client.recommend, "ada")`."""
        while True:
            page = await fetch(*args, **options)
            options["cursor"] = page["next_cursor"]
            yield page
            if options["cursor"] is None:
                return

    async def _send[Reply](self, call: Call[Reply]) -> Reply:
        request, retries = call.request(self._http), Retries(self._retries)
        while True:
            try:
                return call.result(await self._http.send(request))
            except TRANSIENT_FAILURES as failure:
                await asyncio.sleep(retries.pause_after(failure))


def _headers(api_key: str | None) -> dict[bytes, bytes]:
    # httpx would refuse such a key too, but in a message that shows it.
    if api_key and (not api_key.isprintable() or api_key != api_key.strip()):
        raise ValueError("api_key cannot hold control characters, or start or end with a space")
    headers = {b"Content-Type": b"application/json"}
    if api_key:
        headers[b"Authorization"] = f"Bearer {api_key}".encode()
    return headers
