"""uvicorn's HTTP/1.1 protocol, with what its settings and ASGI do not offer.

- A limit on the size of a request's head, and a problem document for a request that is not HTTP.
- The number of requests in the worker, for load shedding. uvicorn's `limit_concurrency` also
  counts idle connections, and would shed the health probes.
- One write for each reply.
- The body of a request that offers an `Upgrade`, which uvicorn would drop.

Passing a protocol class is public, and so are the parser's `on_…` callbacks. The base class's
attributes (`parser`, `url`, `headers`, `scope`, `cycle`, `tasks`) and its other methods are not, so
`pyproject.toml` pins uvicorn's minor version. Before raising it, run `tests/app`.
"""

import asyncio
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldin.app.api.problems import problem

MAX_HEAD_BYTES = 64 * 2**10
"""The limit on the URL and the headers together."""


class _BufferedTransport:
    """Joins a reply's head and body into one write, which saves a system call and a wake-up."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._parts = transport, list[bytes]()
        self.write = self._parts.append

    def flush(self) -> None:
        if self._parts and not self._transport.is_closing():
            self._transport.write(b"".join(self._parts))
        self._parts.clear()

    def close(self) -> None:
        self.flush()
        self._transport.close()


class HttpProtocol(HttpToolsProtocol):
    """One connection. It adds `requests_ahead` and `has_arrived` to each request's ASGI state."""

    _head_bytes: int | None = None
    """The size so far of a head that is arriving. None at other times."""
    _offers_upgrade = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies = _BufferedTransport(transport)

    def data_received(self, data: bytes | memoryview) -> None:
        if self.parser is None:
            return
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except HttpParserError:
            self.logger.warning("Invalid HTTP request received.")
            self._refuse()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self._refuse()

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        parser = self.parser
        self._offers_upgrade = parser.should_upgrade() and parser.get_method() != b"CONNECT"
        if self._offers_upgrade:
            return  # `_decline_upgrade` starts the request
        # Only the server can count the requests that have arrived but not yet started.
        self.scope["state"]["requests_ahead"] = len(self.tasks)
        super().on_headers_complete()
        if not self.expect_100_continue:  # "100 Continue" must be sent at once
            self.cycle.transport = cast(asyncio.Transport, self._replies)

    def on_message_complete(self) -> None:
        if not self._offers_upgrade:
            self.scope["state"]["has_arrived"] = True
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._replies.flush()
        super().on_response_complete()

    def _parse(self, data: bytes | memoryview) -> None:
        while True:
            try:
                self.parser.feed_data(data)
                return
            except HttpParserUpgrade as stop:
                if not self._offers_upgrade:  # CONNECT: what follows is not HTTP
                    self.parser = None  # type: ignore[assignment]
                    return
                data = memoryview(data)[stop.args[0] :]
            self._decline_upgrade()

    def _decline_upgrade(self) -> None:
        """Goes on in HTTP/1.1 after an `Upgrade` header, as RFC 9110, section 7.8 allows.

        Java's client offers HTTP/2 this way by default. The parser stops after such a head and
        cannot be told to read the body, so a new one gets the parsed head without that header.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = [b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        head = b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, b"".join(headers))
        self.parser = HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        self.parser.feed_data(head)

    def _refuse(self) -> None:
        """Answers 400 with a problem document, and closes the connection."""
        reply = problem(400, "this is not valid HTTP, or its URL and headers exceed 64 KiB")
        headers = b"".join(b"%b: %b\r\n" % header for header in reply.raw_headers)
        head = b"HTTP/1.1 400 Bad Request\r\n%bconnection: close\r\n\r\n" % headers
        self.transport.write(head + reply.body)
        self.transport.close()
