"""uvicorn's HTTP connection, with a bound on a request's head, and the length of the queue."""

import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.problems import problem

MAX_HEAD_BYTES = 64 * 2**10
"""The URL and the headers together."""
_UPGRADE = re.compile(rb"\r\n[Uu]pgrade:")
"""Java's HTTP client offers HTTP/2 by this header, and the parser would then drop the body.
Its stand-in has the same length, and no valid JSON body can hold either."""


class Connection(HttpToolsProtocol):
    _head_bytes: int | None = None
    """None except while a head is arriving."""

    def data_received(self, data: bytes) -> None:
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

    def on_message_complete(self) -> None:
        self.scope["state"]["has_arrived"] = True
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        """As a problem document. The parser does not say which of the two causes it was."""
        reply = problem(400, "this is not valid HTTP, or its URL and headers exceed 64 KiB")
        headers = b"".join(b"%b: %b\r\n" % header for header in reply.raw_headers)
        head = b"HTTP/1.1 400 Bad Request\r\n%bconnection: close\r\n\r\n" % headers
        self.transport.write(head + reply.body)
        self.transport.close()
