import json
import os
import re
import signal
import socket
import subprocess

import pytest

from tests.service_process import FOLDIN, free_port


def read_until(stream, text):
    read = ""
    while text not in read:
        line = stream.readline()
        assert line, read
        read += line
    return read


@pytest.fixture
def start_demo(tmp_path):
    """Runs beside packages named like ours, and with settings that it must not use."""
    for decoy in ("app", "core"):
        (tmp_path / decoy).mkdir()
        (tmp_path / decoy / "__init__.py").write_text("raise ImportError")
    (tmp_path / "temporary").mkdir()
    env = os.environ | {
        "TMPDIR": str(tmp_path / "temporary"),
        "XDG_CACHE_HOME": str(tmp_path / "temporary"),
        "FOLDIN_STORE": str(tmp_path / "mine"),
        "FOLDIN_API_KEY": "the-key-of-my-real-service",
    }
    demos = []

    def start(port):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [FOLDIN, "demo", "--port", str(port)]
        demos.append(subprocess.Popen(command, cwd=tmp_path, env=env, **output))
        return demos[-1]

    yield start
    for demo in demos:
        with demo:
            demo.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_the_printed_commands_work_and_nothing_is_left_behind(start_demo, tmp_path, stop):
    demo = start_demo(free_port())
    tour = read_until(demo.stdout, "ready on")
    assert "synthetic" in tour

    # The log line comes a moment before the port opens: too short for a person, but not for us.
    options = " --silent --fail --noproxy '*' --retry 5 --retry-connrefused"
    commands = re.findall(r"^  (curl .*?)\n\n", tour, re.MULTILINE | re.DOTALL)
    before, _, after, similar = (subprocess.check_output(c + options, shell=True) for c in commands)
    assert json.loads(before)["strategy"] == "popular"
    assert json.loads(after)["strategy"] == "personalized"
    for reply in (after, similar):
        assert sum("Animation" in str(film) for film in json.loads(reply)["items"]) >= 4

    demo.send_signal(stop)
    assert "Traceback" not in demo.communicate()[0]
    assert demo.returncode == 0
    assert not any((tmp_path / "temporary").iterdir())
    assert not (tmp_path / "mine").exists()


def test_a_taken_port_is_reported_before_the_training(start_demo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        demo = start_demo(taken.getsockname()[1])
        [message] = demo.communicate()[0].splitlines()
    assert demo.returncode == 1
    assert "--port" in message
