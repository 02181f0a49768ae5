"""The stack with no Docker: the compose file's own commands and environment, as plain processes.

Only addresses change: every service is on a free loopback port.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
import yaml

from tests.service_process import eventually, free_port

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
KEY = "0123456789abcdef" * 3


def from_dockerfile(instruction):
    return json.loads(re.search(rf"{instruction} (\[.*\])", (ROOT / "Dockerfile").read_text())[1])


class Stack:
    def __init__(self, folder):
        self.folder = folder
        self.redis_port, self.app_port = free_port(), free_port()
        self.processes = []

    def localize(self, text):
        text = re.sub(r"\$\{FOLDIN_API_KEY.*?}", KEY, text)
        text = text.replace("0.0.0.0", "127.0.0.1").replace("8000", str(self.app_port))
        return text.replace("redis:6379", f"127.0.0.1:{self.redis_port}")

    def start(self, service, command):
        variables = SERVICES[service].get("environment", {})
        env = os.environ | {name: self.localize(value) for name, value in variables.items()}
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        command = [self.localize(word) for word in command]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=env))
        return self.processes[-1]

    def start_foldin(self, service, arguments=None):
        arguments = arguments or shlex.split(SERVICES[service]["command"])
        return self.start(service, from_dockerfile("ENTRYPOINT") + arguments)

    def start_redis(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.redis_port)]
        redis = self.start("redis", shlex.split(SERVICES["redis"]["command"]) + address)
        check = SERVICES["redis"]["healthcheck"]["test"]
        check = check.replace("redis-cli", f"redis-cli -p {self.redis_port}")
        wait_for(lambda: self.start("redis", ["sh", "-c", check]).wait() == 0, redis)
        return redis

    def start_app(self):
        app = self.start_foldin("app")
        check = from_dockerfile(r"HEALTHCHECK.*\s+CMD")
        wait_for(lambda: self.start("app", check).wait() == 0, app)
        return app

    def kill(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()


def wait_for(condition, *running):
    def is_met():
        assert all(process.poll() is None for process in running), "a service has exited"
        time.sleep(0.2)  # a health check is a whole process
        return condition()

    eventually(is_met, patience=240)


@pytest.fixture
def stack(tmp_path, redis_url):  # `redis_url` only for its skip where Redis is not installed
    stack = Stack(tmp_path)
    yield stack
    stack.kill()


def test_only_the_app_publishes_a_port_and_only_on_loopback():
    [(name, [port])] = [(name, each["ports"]) for name, each in SERVICES.items() if "ports" in each]
    assert name == "app"
    assert port.startswith("127.0.0.1:")


def test_the_stack_starts_empty_trains_on_an_import_and_survives_a_kill(stack, sample):
    stack.start_redis()
    trainer = stack.start_foldin("trainer")
    app = stack.start_app()
    url = f"http://127.0.0.1:{stack.app_port}/v1"
    assert httpx.get(f"{url}/popular", trust_env=False).status_code == 401

    load = ["import", str(sample.ratings), "--items", str(sample.items)]
    assert stack.start_foldin("trainer", load).wait() == 0
    assert trainer.poll() is None, "an empty store is no reason to exit"
    trainer.terminate()  # `docker compose restart trainer`
    trainer.wait()
    trainer = stack.start_foldin("trainer")

    headers = {"Authorization": f"Bearer {KEY}", "Connection": "close"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as api:

        def is_personal(user):
            reply = api.get(f"/users/{user}/recommendations").raise_for_status()
            return reply.json()["strategy"] == "personalized"

        wait_for(lambda: is_personal("user-1"), trainer, app)
        rating = {"user_id": "ada", "item_id": "film-1", "rating": 5}
        api.post("/ratings", json=rating).raise_for_status()

        stack.kill()
        stack.start_redis()
        stack.start_app()
        [kept] = api.get("/users/ada/history").json()["ratings"]
        assert (kept["item_id"], kept["rating"]) == ("film-1", 5)
        assert is_personal("ada")
