"""An HTTP client that adds only microseconds to the waits that it measures."""

import json
import socket


class FailedRequest(Exception):
    pass


class Connection:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self._socket.makefile("rb")

    def recommend(self, user_id: str, prefix: str = "/v1") -> bytes:
        return self.call(f"{prefix}/users/{user_id}/recommendations?k=10")

    def call(self, path: str, body: object = None) -> bytes:
        """A GET, or with a body a POST."""
        request = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
        if body is not None:
            text = json.dumps(body)
            headers = f"Content-Type: application/json\r\nContent-Length: {len(text)}"
            request = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n\r\n{text}"
        self._socket.sendall(request.encode())

        status, length = self._replies.readline(), 0
        while header := self._replies.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
        reply = self._replies.read(length)
        if not status.startswith(b"HTTP/1.1 2"):
            raise FailedRequest(f"{path}: {status!r} {reply[:200]!r}")
        return reply

    def close(self) -> None:
        self._replies.close()
        self._socket.close()
