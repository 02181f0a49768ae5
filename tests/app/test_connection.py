"""Replies reach the client whole and in order, however it uses its connection."""

import json
import re
import socket


def exchange(site, *requests):
    """Sends all at once, and reads until the service closes the connection."""
    heads = [f"{request} HTTP/1.1\r\nHost: localhost\r\n" for request in requests]
    with socket.create_connection(("127.0.0.1", site.settings["port"]), 60) as connection:
        connection.sendall(
            "\r\n".join([*heads[:-1], heads[-1] + "Connection: close\r\n\r\n"]).encode()
        )
        return connection.makefile("rb").read()


def test_pipelined_requests_are_all_answered_in_order(sqlite_site):
    replies = exchange(sqlite_site, "GET /healthz", "GET /v1/popular", "HEAD /readyz", "GET /none")
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"200", b"401", b"200", b"404"]
    assert json.loads(replies.rpartition(b"\r\n\r\n")[2])["status"] == 404


def test_a_head_request_is_answered_on_a_connection_that_stays_open(http):
    reply = http.head("/healthz")
    assert (reply.status_code, reply.content) == (200, b"")
    assert int(reply.headers["content-length"]) == len(http.get("/healthz").content)
