"""Drops connections whose clients stall. One sweep watches them all, so a request pays nothing."""

import asyncio
from collections.abc import Collection, Hashable
from typing import NamedTuple, Protocol

SWEEP_SECONDS = 5


class Wait(NamedTuple):
    """What a connection is waiting for from its client."""

    progress: Hashable
    """It changes whenever the client has done its part."""
    limit_seconds: float


class Connection(Protocol):
    def waiting_for(self) -> Wait | None:
        """None while it is the service's turn."""

    def drop(self) -> None: ...


class StallSweeper:
    """Drops each connection that is found in the same wait for longer than that wait's limit.

    It counts sweeps and not the clock, so that no client is blamed for a pause of the worker.
    """

    def __init__(self, connections: Collection[Connection]) -> None:
        self._connections = connections
        self._waits: dict[Connection, tuple[Wait, int]] = {}

    def start(self) -> None:
        """Sweeps now, and then for as long as the event loop runs."""
        asyncio.get_running_loop().call_later(SWEEP_SECONDS, self.start)
        self.sweep()

    def sweep(self) -> None:
        earlier, self._waits = self._waits, {}
        for connection in list(self._connections):
            if (wait := connection.waiting_for()) is None:
                continue
            last_wait, seconds = earlier.get(connection, (None, 0))
            seconds = seconds + SWEEP_SECONDS if wait == last_wait else 0
            if seconds >= wait.limit_seconds:
                connection.drop()
            else:
                self._waits[connection] = wait, seconds
