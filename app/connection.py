"""uvicorn's HTTP connection, with a bound on a request's head, and the length of the queue."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 2**10
"""The URL and the headers together."""


class Connection(HttpToolsProtocol):
    _head_bytes: int | None = None
    """None except while a head is arriving."""

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The URL and the headers cannot be larger than 64 KiB.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        # Only the server sees the requests that have arrived and not yet had their turn.
        self.scope["state"]["requests_ahead"] = len(self.tasks)
        super().on_headers_complete()
