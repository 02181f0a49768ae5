"""uvicorn's HTTP/1.1 protocol, with what its settings and ASGI do not offer.

- A limit on the size of a request's head, and a problem document for a request that is not HTTP.
- The number of requests in the worker, for load shedding. uvicorn's `limit_concurrency` also
  counts idle connections, and would shed the health probes.
- Limits on clients that stall, or that send requests and do not read the replies.
- One write for each reply.
- The body of a request that offers an `Upgrade`, which uvicorn would drop.

Passing a protocol class is public, and so are the parser's `on_…` callbacks. The base class's
attributes (`parser`, `scope`, `cycle`, `pipeline`, `tasks`, …) and its other methods are not, so
`pyproject.toml` pins uvicorn's minor version. Before raising it, run `tests/app`.
"""

import asyncio
from typing import Any, ClassVar, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from foldin.app.api.problems import problem
from foldin.app.api.stalls import StallSweeper, Wait

MAX_HEAD_BYTES = 64 * 2**10
"""The limit on the URL and the headers together."""
MAX_PIPELINED = 256
"""The most requests of one connection that may wait behind the one being answered."""
MAX_STALL_SECONDS = 30
"""The time in which a client must finish a head, or read `_MIN_READ_BYTES` of its replies."""

_MIN_READ_BYTES = 64 * 2**10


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

    _sweeper: ClassVar[StallSweeper | None] = None
    _head_bytes: int | None = None
    """The size so far of a head, or of a chunked body's trailers. None at other times."""
    _read_is_all_head = True
    """False if the read being parsed also holds the end of a request or a chunk."""
    _head_may_be_long = False
    _offers_upgrade = False
    _replies_sent = 0
    _is_backed_up = False
    _held: tuple[RequestResponseCycle, Any] | None = None
    """The next request, while the client is behind with reading its replies."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies = _BufferedTransport(transport)
        if HttpProtocol._sweeper is None:
            HttpProtocol._sweeper = StallSweeper(cast(set[HttpProtocol], self.connections))
            HttpProtocol._sweeper.start()

    def waiting_for(self) -> Wait | None:
        """What the client has yet to do. A body that is being read has a deadline of its own."""
        if unread := self.transport.get_write_buffer_size():
            return Wait(("read", self._replies_sent, unread // _MIN_READ_BYTES), MAX_STALL_SECONDS)
        if self.cycle is not None and not self.cycle.response_complete:
            return None
        if self._head_bytes is not None:
            return Wait(("head", self._replies_sent), MAX_STALL_SECONDS)
        # uvicorn's own timer starts only after a reply, and any byte cancels it.
        return Wait(("idle", self._replies_sent), self.timeout_keep_alive)

    def drop(self) -> None:
        self.transport.abort()  # `close` would wait for the client to read

    def data_received(self, data: bytes | memoryview) -> None:
        if self.parser is None:
            return
        self._unset_keepalive_if_required()
        self._read_is_all_head = True
        self._head_may_be_long = self._head_bytes is not None or len(data) > MAX_HEAD_BYTES
        try:
            self._parse(data)
        except HttpParserError:
            if not self.transport.is_closing():
                self.logger.warning("Invalid HTTP request received.")
                self._refuse()
        if self._head_bytes is not None and self._read_is_all_head:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self._refuse()

    def pause_writing(self) -> None:
        """Holds back the next request, where uvicorn would block it midway and keep its place."""
        self._is_backed_up = True

    def resume_writing(self) -> None:
        self._is_backed_up = False
        if held := self._held:
            self._held = None
            self.flow.resume_reading()
            self._start_asgi_task(*held)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if self._is_backed_up:
            self._held = cycle, app
            self.flow.pause_reading()
        else:
            super()._start_asgi_task(cycle, app)

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        if self._head_may_be_long and self._parsed_head_bytes() > MAX_HEAD_BYTES:
            raise HttpParserError("the head is too long")
        if len(self.pipeline) >= MAX_PIPELINED:
            self.drop()  # a reply now would be taken for that of an earlier request
            raise HttpParserError("too many requests are waiting")
        parser = self.parser
        self._offers_upgrade = parser.should_upgrade() and parser.get_method() != b"CONNECT"
        if self._offers_upgrade:
            return  # `_decline_upgrade` starts the request
        # Only the server can count the requests that have arrived but not yet started.
        self.scope["state"]["requests_ahead"] = len(self.tasks)
        super().on_headers_complete()
        if not self.expect_100_continue:  # "100 Continue" must be sent at once
            self.cycle.transport = cast(asyncio.Transport, self._replies)

    def on_chunk_header(self) -> None:
        """Starts to count trailers, which follow if this chunk has no body."""
        self._head_bytes, self._read_is_all_head = 0, False

    def on_body(self, body: bytes) -> None:
        self._head_bytes = None
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._read_is_all_head = None, False
        if not self._offers_upgrade:
            self.scope["state"]["has_arrived"] = True
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._replies_sent += 1
        self._replies.flush()
        super().on_response_complete()

    def _parsed_head_bytes(self) -> int:
        return len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)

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
