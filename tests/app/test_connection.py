"""Replies reach the client whole and in order, however it uses its connection."""

import json
import re
import socket

import pytest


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


OFFER = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: \r\n"
BODY = '{"k": 3}'
SIZED = f"Content-Length: {len(BODY)}\r\n\r\n{BODY}"
CHUNKED = f"Transfer-Encoding: chunked\r\n\r\n{len(BODY):x}\r\n{BODY}\r\n0\r\n\r\n"


def list_request(site, rest):
    key = f"Authorization: Bearer {site.settings['api_key']}"
    return f"POST /v1/recommendations HTTP/1.1\r\nHost: localhost\r\n{key}\r\n{rest}".encode()


def send_in_pieces(site, data, size):
    """Returns all that the service sends until it closes the connection."""
    with socket.create_connection(("127.0.0.1", site.settings["port"]), 60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(data), size):
            connection.sendall(data[start : start + size])
        return connection.makefile("rb").read()


@pytest.mark.parametrize("piece_size", [1, 10_000])
@pytest.mark.parametrize("offer", [OFFER, OFFER.upper()], ids=["usual", "capitals"])
@pytest.mark.parametrize("body", [SIZED, CHUNKED], ids=["sized", "chunked"])
def test_requests_that_offer_an_upgrade_keep_their_bodies_and_their_connection(
    sqlite_site, offer, body, piece_size
):
    requests = [offer + body, offer + body, f"{offer}Connection: close\r\n{body}"]
    data = b"".join(list_request(sqlite_site, each) for each in requests)
    replies = send_in_pieces(sqlite_site, data, piece_size)
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"200"] * 3
    assert replies.count(b'"item_id"') == 9


def test_the_body_of_an_upgrade_offer_is_never_read_as_a_request(sqlite_site):
    body = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    offer = list_request(sqlite_site, f"{OFFER}Content-Length: {len(body)}\r\n\r\n{body}")
    last = list_request(sqlite_site, f"Connection: close\r\n{SIZED}")
    replies = send_in_pieces(sqlite_site, offer + last, 10_000)
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"422", b"200"]


def test_a_connect_request_is_refused_and_nothing_after_it_is_read(sqlite_site):
    replies = exchange(sqlite_site, "CONNECT /v1/popular", "GET /healthz")
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"405"]


def test_what_is_not_http_gets_a_problem_document(sqlite_site):
    reply = send_in_pieces(sqlite_site, b"hello\r\n\r\n", 10_000)
    assert json.loads(reply.partition(b"\r\n\r\n")[2])["status"] == 400
