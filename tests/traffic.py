"""Users who keep clicking and asking for lists while a test does something to the service."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from tests.calls import history_of, ids, new_id, ok
from tests.service_process import eventually


class Traffic:
    """On exit, each acknowledged click must be stored exactly once.

    Any failed request fails the test, unless `retry` lets a refused or broken one be sent again.
    """

    def __init__(self, service, *, retry=False, users=3):
        self._service = service
        self._retry = retry
        self._acknowledged = {new_id(): [] for _ in range(users)}
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(users)

    def flow(self):
        """Returns once every user has had two more clicks acknowledged."""
        for clicks, running in zip(self._acknowledged.values(), self._running, strict=True):
            self._await(clicks, len(clicks) + 2, running)

    def __enter__(self):
        self._running = [self._pool.submit(self._browse, user) for user in self._acknowledged]
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.flow()
        finally:
            self._stop.set()
            self._pool.shutdown()
        if failure is None:
            self._check()

    def _await(self, clicks, wanted, running):
        eventually(lambda: len(clicks) >= wanted or running.done())
        if running.done():
            running.result()

    def _check(self):
        for running in self._running:
            running.result()
        with self._service.client() as http:
            for user, clicks in self._acknowledged.items():
                assert [event["event_id"] for event in history_of(http, user)["events"]] == clicks

    def _browse(self, user):
        with self._service.client() as http:
            for number in count():
                film, event_id = f"film-{number % 100 + 1}", str(number)
                click = {"user_id": user, "item_id": film, "event_id": event_id}
                self._send(http, "POST", "/v1/events", json=click)
                self._acknowledged[user].append(event_id)
                items = self._send(http, "GET", f"/v1/users/{user}/recommendations?k=50")
                assert items.get("degraded") or film not in ids(items)
                if self._stop.wait(0.02):
                    return

    def _send(self, http, method, url, **content):
        while self._retry and not self._stop.is_set():
            try:
                if (reply := http.request(method, url, **content)).status_code != 503:
                    return ok(reply)
            except httpx.TransportError:
                pass
            time.sleep(0.02)
        return ok(http.request(method, url, **content))
