"""Clients that stall or flood are dropped. The tests run the sweeps, in place of the clock."""

import asyncio
import re
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
import uvloop
from uvicorn.server import ServerState

from foldin.app.api.protocol import MAX_HEAD_BYTES, MAX_PIPELINED, HttpProtocol
from foldin.app.api.stalls import SWEEP_SECONDS, StallSweeper

GET = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
LARGE, SLOW = GET.replace(b"/", b"/large", 1), GET.replace(b"/", b"/slow", 1)
POST = b"POST /slow HTTP/1.1\r\nHost: localhost\r\n"


async def application(scope, _receive, send):
    if scope["path"] == "/slow":
        await asyncio.Event().wait()
    body = b"x" * 2**20 if scope["path"] == "/large" else b""
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class Connection:
    """The service's end of a socket pair. Each `receive` is exactly one read."""

    def __init__(self, protocol, state, client):
        self.protocol, self.state, self.client = protocol, state, client
        self._sweeper = StallSweeper(state.connections)

    @property
    def is_open(self):
        return not self.protocol.transport.is_closing()

    async def receive(self, *reads):
        for data in reads:
            self.protocol.data_received(data)
        for _ in range(100):
            await asyncio.sleep(0)

    def wait(self, seconds):
        for _ in range(seconds // SWEEP_SECONDS):
            self._sweeper.sweep()

    def statuses(self):
        return re.findall(rb"HTTP/1.1 (\d+)", self.client.recv(2**16))


@pytest.fixture
def run(monkeypatch):
    """Runs a test's coroutine function on a new connection."""
    monkeypatch.setattr(HttpProtocol, "_sweeper", None)

    @asynccontextmanager
    async def connected():
        state, (ours, client) = ServerState(), socket.socketpair()
        config = uvicorn.Config(application, timeout_keep_alive=75, log_config=None, ws="none")
        transport, protocol = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: HttpProtocol(config, state, {}), ours
        )
        with client:
            client.setblocking(False)
            yield Connection(protocol, state, client)
            transport.abort()

    async def main(test):
        async with connected() as connection:
            await test(connection)

    return lambda test: uvloop.run(main(test))


@pytest.mark.parametrize(
    ("first", "trickle", "limit"),
    [
        ([], None, 75),
        ([GET[:-4]], b"x", 30),
        ([GET, GET[:-4]], b"x", 30),
        ([GET], b"\r\n", 75),
        ([GET[:-2] + b"Content-Length: 1000\r\n\r\n"], b"x", 75),
        ([LARGE], None, 30),
        ([LARGE * 5], GET, 30),
    ],
    ids=["silent", "head", "second head", "blank lines", "unread body", "reply", "pipeline"],
)
def test_a_client_that_stalls_is_dropped_at_the_limit(run, first, trickle, limit):
    async def test(connection):
        await connection.receive(*first)
        for _ in range(limit // SWEEP_SECONDS + 1):
            assert connection.is_open
            await connection.receive(*[trickle] if trickle else [])
            connection.wait(SWEEP_SECONDS)
        assert not connection.is_open

    run(test)


def test_a_busy_connection_and_a_slow_request_are_kept(run):
    async def test(connection):
        for _ in range(10):
            await connection.receive(GET)
            connection.wait(60)
        await connection.receive(SLOW)
        connection.wait(600)
        assert connection.is_open

    run(test)


def test_a_slow_reader_holds_no_place_among_the_requests_and_gets_every_reply(run):
    async def test(connection):
        await connection.receive(LARGE * 3)
        assert not connection.state.tasks
        received = 0
        while received < 3 * 2**20:
            connection.wait(SWEEP_SECONDS)
            data = await asyncio.get_running_loop().sock_recv(connection.client, 2**17)
            assert data
            received += len(data)
            await connection.receive()

    run(test)


def test_the_requests_that_wait_on_one_connection_are_limited(run):
    async def test(connection):
        await connection.receive(SLOW + GET * MAX_PIPELINED)
        assert connection.is_open
        await connection.receive(GET)
        assert not connection.is_open

    run(test)


def head_of(size):
    return (GET[:-2] + b"Cookie: ").ljust(size - 4, b"x") + b"\r\n\r\n"


@pytest.mark.parametrize("read_size", [1000, 60_000, 200_000])
@pytest.mark.parametrize(
    ("size", "status"), [(MAX_HEAD_BYTES, b"200"), (66_000, b"400"), (120_000, b"400")]
)
def test_a_heads_limit_holds_however_it_arrives(run, size, status, read_size):
    async def test(connection):
        head = head_of(size)
        await connection.receive(*(head[at : at + read_size] for at in range(0, size, read_size)))
        assert connection.statuses() == [status]

    run(test)


@pytest.mark.parametrize(
    "body",
    [
        b"Content-Length: 100000\r\n\r\n" + b"x" * 100_000,
        b"Transfer-Encoding: chunked\r\n\r\n186a0\r\n" + b"x" * 100_000 + b"\r\n0\r\n\r\n",
    ],
    ids=["sized", "chunked"],
)
def test_a_body_does_not_count_towards_the_next_head(run, body):
    async def test(connection):
        await connection.receive(GET[:-2] + body + GET[:10], GET[10:])
        assert connection.statuses() == [b"200", b"200"]

    run(test)


def test_trailers_are_limited_like_a_head(run):
    async def test(connection):
        await connection.receive(POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n")
        await connection.receive(b"Cookie: x\r\n" * 7000)
        assert connection.statuses() == [b"400"]

    run(test)
