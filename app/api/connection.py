"""uvicorn's HTTP connection. It bounds a request's head, tells the length of the queue, and sends
each reply in one piece."""

import asyncio
import re
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldin.app.api.problems import problem

MAX_HEAD_BYTES = 64 * 2**10
"""The URL and the headers together."""
_UPGRADE = re.compile(rb"\r\n[Uu]pgrade:")
"""Java's HTTP client offers HTTP/2 by this header, and the parser would then drop the body.
Its stand-in has the same length, and no valid JSON body can hold either."""


class _WholeReplies:
    """Stands in for the transport. uvicorn would send a reply's head and its body apart, and
    each costs a system call and wakes the client."""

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


class Connection(HttpToolsProtocol):
    _head_bytes: int | None = None
    """None except while a head is arriving."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies = _WholeReplies(transport)

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(_UPGRADE.sub(b"\r\nIgnored:", data))
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        # Only the server sees the requests that have arrived and not yet had their turn.
        self.scope["state"]["requests_ahead"] = len(self.tasks)
        super().on_headers_complete()
        if not self.expect_100_continue:  # that client waits for a first piece
            self.cycle.transport = cast(asyncio.Transport, self._replies)

    def on_message_complete(self) -> None:
        self.scope["state"]["has_arrived"] = True
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._replies.flush()
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        """As a problem document. The parser does not say which of the two causes it was."""
        reply = problem(400, "this is not valid HTTP, or its URL and headers exceed 64 KiB")
        headers = b"".join(b"%b: %b\r\n" % header for header in reply.raw_headers)
        head = b"HTTP/1.1 400 Bad Request\r\n%bconnection: close\r\n\r\n" % headers
        self.transport.write(head + reply.body)
        self.transport.close()
