"""`kill -9` at random moments under concurrent writes: nothing is lost or doubled."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from tests.calls import history_of, list_of, new_id, ok
from tests.service_process import FOLDIN, environment_of, eventually
from tests.traffic import Traffic

VICTIMS = ["worker", "trainer", "parent", "import"]
IMPORTED_USERS = 2000


class Site:
    """Each `kill_…` returns once the victim is dead and, if it serves, running again."""

    def __init__(self, service, redis, folder):
        self.service = service
        self.redis = redis
        self.file = folder / "events.csv"
        self.environment = environment_of(store=service.settings["store"])
        self.random = random.Random(0)

    def kill_worker(self):
        victim = self.random.choice(self.service.worker_pids())
        os.kill(victim, signal.SIGKILL)
        eventually(lambda: len(set(self.service.worker_pids()) - {victim}) == 2)

    def kill_parent(self):
        """Its workers must go too, or they would keep the port from its successor."""
        self.service.process.kill()
        self.service.process.wait()
        eventually(self.service.port_is_free)
        self.service.start()

    def kill_redis(self):
        self.redis.kill()
        self.redis.start()

    def kill_trainer(self):
        self._interrupt("train")

    def kill_import(self):
        item = new_id()
        rows = "".join(f"imported-{user},{item}\n" for user in range(IMPORTED_USERS))
        self.file.write_text(f"user_id,item_id\n{rows}")
        self._interrupt("import", self.file)
        self.run("import", self.file)
        with self.service.client() as http:
            for user in range(0, IMPORTED_USERS, 199):
                events = history_of(http, f"imported-{user}")["events"]
                assert sum(event["item_id"] == item for event in events) == 1

    def run(self, *command):
        subprocess.run([FOLDIN, *command], env=self.environment, check=True, capture_output=True)

    def _interrupt(self, *command):
        with subprocess.Popen([FOLDIN, *command], env=self.environment) as process:
            with suppress(subprocess.TimeoutExpired):
                assert process.wait(self.random.uniform(0.5, 3)) == 0
            process.kill()


@pytest.mark.parametrize(
    ("store_kind", "victims"),
    [
        ("sqlite", ["worker", "trainer"]),
        ("redis", ["redis", "import", "parent"]),
        pytest.param("sqlite", VICTIMS * 25, marks=pytest.mark.soak),
        pytest.param("redis", [*VICTIMS, "redis"] * 20, marks=pytest.mark.soak),
    ],
)
def test_no_kill_loses_or_doubles_a_write(
    serve, copy_trained, start_redis, tmp_path, store_kind, victims
):
    redis = start_redis() if store_kind == "redis" else None
    service = serve(copy_trained(redis.url if redis else tmp_path / "store"), workers=2)
    site = Site(service, redis, tmp_path)

    with Traffic(service, retry=True) as traffic:
        for victim in victims:
            traffic.flow()
            time.sleep(site.random.uniform(0, 0.1))
            getattr(site, f"kill_{victim}")()

    with service.client() as http:
        active = ok(http.get("/v1/models"))["active"]
        eventually(lambda: list_of(http, "user-1")["model"] == active)
    eventually(lambda: service.metric("foldin_workers") == 2)
    assert service.metric("foldin_refused_models_total") == 0
    assert service.metric("foldin_request_seconds_count", status="500") == 0
