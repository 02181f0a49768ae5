"""Starting and stopping the service, and a service with no key."""

import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.calls import history_of, ids, list_of, new_id, ok, rate, refusal, send_event
from tests.service_process import FOLDIN, ServiceProcess, environment_of, eventually, free_port

POST_RATING = "POST /v1/ratings HTTP/1.1\r\nHost: localhost\r\n"


def complaint_of(folder, *flags, **settings):
    environment = environment_of(port=free_port(), **settings)
    run = subprocess.run(
        [FOLDIN, "serve", *flags], env=environment, cwd=folder, capture_output=True, timeout=60
    )
    assert run.returncode != 0
    assert b"Traceback" not in run.stderr
    return run.stderr.decode()


def metrics_folders(parent):
    return set(parent.glob("foldin-metrics-*"))


@contextmanager
def unfinished_rating(service, user):
    """A request whose body the service is waiting for. Calling the result sends it."""
    body = f'{{"user_id": "{user}", "item_id": "film-1", "rating": 5}}'
    head = f"{POST_RATING}Content-Length: {len(body)}\r\nExpect: 100-continue"
    with socket.create_connection(("127.0.0.1", service.settings["port"]), 60) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 100")

        def finish():
            connection.sendall(body.encode())
            return connection.recv(1000)

        yield finish


@pytest.fixture(scope="module")
def keyless(serve_for_module, tmp_path_factory):
    return serve_for_module(
        tmp_path_factory.mktemp("keyless"),
        cors_origins=["http://localhost:3000"],
        max_requests=3,
        rating_scale=[0, 10],
        seen="include",
        item_lifetime="1d",
        event_types={"share": {"weight": 2}},
    )


def test_an_address_beyond_loopback_needs_a_key(tmp_path):
    assert "FOLDIN_API_KEY" in complaint_of(tmp_path, "--host", "0.0.0.0")
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_named(tmp_path, keyless):
    port = str(keyless.settings["port"])
    assert f"port {port}" in complaint_of(tmp_path, "--port", port)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_port_that_is_taken_during_the_start_ends_the_service(tmp_path, workers):
    with socket.socket() as rival:
        rival.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        rival.bind(("127.0.0.1", 0))
        port = rival.getsockname()[1]
        environment = environment_of(port=port, workers=workers) | {"TMPDIR": str(tmp_path)}
        with subprocess.Popen(
            [FOLDIN, "serve"], env=environment, cwd=tmp_path, stderr=subprocess.PIPE, text=True
        ) as service:
            try:
                # The folder is made once the port is bound. Some systems refuse even that.
                eventually(lambda: metrics_folders(tmp_path) or service.poll())
                rival.listen()
                _, log = service.communicate(timeout=240)
            finally:
                service.terminate()
    assert service.returncode != 0
    assert f"port {port}" in log
    assert "ready on" not in log
    assert "Traceback" not in log


def test_a_start_removes_the_metrics_of_a_killed_service_and_of_no_other(tmp_path):
    with ServiceProcess(tmp_path):  # leaving the block kills it
        left = metrics_folders(tmp_path)
    with ServiceProcess(tmp_path):
        running = metrics_folders(tmp_path)
        assert len(left) == len(running) == 1
        assert left != running
        with ServiceProcess(tmp_path):
            assert running < metrics_folders(tmp_path)


def test_a_redis_that_can_lose_writes_is_refused_with_the_cure(tmp_path, start_redis):
    complaint = complaint_of(tmp_path, store=start_redis(appendonly="no").url, workers=2)
    assert complaint.count("CONFIG SET appendonly yes") == 1


def test_a_scale_must_rise(tmp_path):
    assert "FOLDIN_RATING_SCALE" in complaint_of(tmp_path, rating_scale=[5, 1])


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "other.example"}]
)
def test_with_no_key_a_foreign_page_can_neither_read_nor_write(keyless, headers):
    user = new_id()
    event = {"user_id": user, "item_id": "film-1"}
    refusal(keyless.http.post("/v1/events", json=event, headers=headers), 403)
    refusal(keyless.http.get("/v1/popular", headers=headers), 403)
    assert history_of(keyless.http, user)["events"] == []


def test_with_no_key_the_services_own_pages_and_listed_origins_are_served(keyless):
    for origin in (keyless.url, "http://localhost:3000"):
        ok(keyless.http.get("/v1/popular", headers={"Origin": origin}))


def test_a_declared_scale_takes_its_ends_and_nothing_beyond(keyless):
    for rating in (0, 10):
        rate(keyless.http, new_id(), ["film-1"], rating)
    wild = {"item_id": "film-1", "rating": 50}
    reply = keyless.http.post("/v1/ratings", json={"user_id": new_id(), **wild})
    assert refusal(reply) == "rating: must lie on the scale from 0 to 10"
    refusal(keyless.http.post("/v1/recommendations", json={"history": [wild]}))


def test_settings_add_event_types_keep_seen_items_and_expire_old_ones(keyless):
    user = new_id()
    ok(keyless.http.put("/v1/items/old", json={"created_at": "2020-01-01"}))
    send_event(keyless.http, user, "shared", type="share")
    assert {"shared", "old"} & set(ids(list_of(keyless.http, user))) == {"shared"}
    assert "shared" not in ids(list_of(keyless.http, user, seen="exclude"))


def test_overload_is_shed_and_the_probes_still_answer(keyless):
    with (
        unfinished_rating(keyless, new_id()) as finish,
        unfinished_rating(keyless, new_id()),
        unfinished_rating(keyless, new_id()),
    ):
        shed = keyless.http.get("/v1/popular")
        assert "overloaded" in refusal(shed, 503)
        assert shed.headers["retry-after"] == "1"
        ok(keyless.http.get("/readyz"))
        assert finish().startswith(b"HTTP/1.1 200")
        eventually(lambda: keyless.http.get("/v1/popular").is_success)


@pytest.mark.soak
def test_a_body_that_never_comes_gives_up_its_place(keyless):
    with socket.create_connection(("127.0.0.1", keyless.settings["port"]), 60) as connection:
        connection.sendall(f"{POST_RATING}Content-Length: 9\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_answers_the_requests_under_way_and_exits_cleanly(serve, tmp_path, workers):
    service = serve(tmp_path, workers=workers)
    with unfinished_rating(service, "ada") as finish:
        service.process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            service.process.wait(1)
        assert finish().startswith(b"HTTP/1.1 200")
    assert service.process.wait(60) == 0
    assert "Traceback" not in service.log
