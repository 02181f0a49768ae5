"""One service follows trainings, canaries, rollbacks and damaged models, with no restart."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import redis

from foldin.app.serving.deployments import Deployments
from foldin.cli.loading import import_files
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter
from foldin.trainer.pipeline import train
from tests.calls import history_of, ids, list_of, new_id, ok, rate, refusal, send_event
from tests.service_process import eventually
from tests.traffic import Traffic


def republish(registry):
    """Publishes a new version with the arrays of the first."""
    return registry.publish(registry.load("v1")[1], {}).name


def await_model(service, version):
    for pid in service.worker_pids():
        with closing(service.client_of(pid)) as http:
            eventually(lambda http=http: ok(http.get("/readyz"))["model"] == version)


def test_an_empty_service_takes_writes_and_follows_every_model(serve, store, settings, sample):
    service = serve(settings.store, workers=2)
    http, registry = service.http, Registry(store, settings)
    assert ok(http.get("/readyz")) == {"status": "ready", "model": None}
    assert list_of(http, "ada")["items"] == []
    rate(http, "ada", ["film-1"])
    assert list_of(http, "bob")["items"][0]["predicted_rating"] is None
    assert ok(http.get("/v1/users/ada/similar"))["users"] == []
    assert ok(http.get("/v1/models"))["versions"] == []
    assert "foldin train" in refusal(http.post("/v1/models/latest/activate"), 404)

    with Traffic(service) as traffic:
        import_files(store, settings, sample.ratings, items=sample.items)
        train(store, settings, TrainingSettings())
        await_model(service, "v1")
        first_page = list_of(http, "ada", k=80)
        assert first_page["strategy"] == "personalized"

        await_model(service, republish(registry))
        second_page = list_of(http, "ada", k=80, cursor=first_page["next_cursor"])
        assert second_page["model"] == "v2"
        assert len({*ids(first_page), *ids(second_page)}) == 159
        traffic.flow()

        registry.rollback()
        await_model(service, "v1")
    assert len(history_of(http, "ada")["ratings"]) == 1


def test_a_model_of_one_user_and_one_like_serves_every_route(serve, tmp_path):
    service, settings = serve(tmp_path), Settings(store=str(tmp_path))
    send_event(service.http, "ada", "up", type="like")
    with open_store(settings) as store:
        train(store, settings, TrainingSettings())
    await_model(service, "v1")
    assert ids(list_of(service.http, "bob", explain=True, diversity=0.5, explore=0.5)) == ["up"]
    assert ids(list_of(service.http, "ada")) == []
    assert ids(ok(service.http.get("/v1/items/up/similar"))) == []
    for path in ("/v1/users/ada/similar", "/v1/items/up/audience"):
        assert ok(service.http.get(path))["users"] == []
    reply = service.http.post("/v1/predictions", json=[{"user_id": "ada", "item_id": "up"}])
    assert ok(reply)["predictions"][0]["rating"] is None


@pytest.fixture(scope="module")
def trial(serve_for_module, copy_trained, tmp_path_factory):
    """A service, and its store, in which `v1` is the active one of two versions."""
    settings = Settings(store=copy_trained(tmp_path_factory.mktemp("trial") / "store"))
    with open_store(settings) as store:
        registry = Registry(store, settings)
        republish(registry)
        registry.activate("v1")
        yield serve_for_module(settings.store, workers=2), store, registry


@pytest.fixture
def service(trial):
    service, _, registry = trial
    yield service
    registry.activate("v1")
    await_model(service, "v1")


def test_a_share_of_the_users_gets_the_canary_in_every_worker_and_keeps_it(service):
    bodies = [{"user_id": f"visitor-{number}", "k": 1} for number in range(500)]

    def on_canary(http):
        replies = ok(http.post("/v1/recommendations", json=bodies))
        return {number for number, reply in enumerate(replies) if reply["model"] == "v2"}

    with closing(service.client_of(service.worker_pids()[0])) as one:
        models = ok(one.post("/v1/models/v2/activate", json={"share": 0.2}))
        shares = {each["version"]: each["share"] for each in models["versions"]}
        assert (models["canary"], shares["v2"], shares["v1"]) == ("v2", 0.2, 0.8)
        fifth = on_canary(one)
        assert 70 < len(fifth) < 130
        with closing(service.client_of(service.worker_pids()[1])) as other:
            eventually(lambda: on_canary(other) == fifth)
        ok(one.post("/v1/models/v2/activate", json={"share": 0.5}))
        assert fifth < on_canary(one)


def test_a_positive_interaction_is_credited_once_to_the_version_whose_list_led_to_it(service):
    http, user = service.http, new_id()

    def tally():
        versions = ok(http.get("/v1/models"))["versions"]
        return next(each["click_through"] for each in versions if each["version"] == "v2")

    ok(http.post("/v1/models/v2/activate"))
    served = [list_of(http, user) for _ in range(4)][-1]
    (batched,) = ok(http.post("/v1/recommendations", json=[{"user_id": user}]))
    ok(http.post("/v1/models/v1/activate"))

    request_id, films = served["request_id"], ids(served)
    for _ in range(2):
        send_event(http, user, films[0], request_id=request_id)
    rate(http, user, films[1:2], request_id=request_id)
    send_event(http, user, films[2], request_id=request_id, type="impression")
    send_event(http, user, films[3], request_id=request_id, type="dislike")
    send_event(http, user, films[4], request_id=request_id.replace("v2.", "v2.0"))
    send_event(http, user, films[5], request_id=batched["request_id"])
    send_event(http, new_id(), films[6], request_id=request_id)

    measured = tally()
    assert (measured["lists"], measured["picks"], measured["rate"]) == (4, 2, 0.5)
    assert measured["low"] < 0.5 < measured["high"]


def test_a_damaged_model_is_refused_while_the_last_good_one_serves(service, trial, serve):
    _, store, registry = trial
    arrays = registry.load("v1")[1]
    other_arrays = {**arrays, "popularity": arrays["popularity"] + 1}  # so no cache holds them
    damaged = registry.publish(
        other_arrays, {}, before_activation=lambda name: store.write_blob(f"models/{name}", b"x")
    ).name
    assert "damaged" in refusal(service.http.post(f"/v1/models/{damaged}/activate"), 409)
    assert registry.state().active == "v1"

    with Traffic(service):
        registry.activate(damaged)
        eventually(lambda: service.metric("foldin_refused_models_total") == 2)
    assert list_of(service.http, "user-1")["model"] == "v1"
    assert f"not serving {damaged}" in service.log
    assert list_of(serve(service.settings["store"]).http, "user-1")["model"] == "v2"


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="this needs Linux's /proc")
def test_a_retired_model_leaves_the_memory_of_every_worker(service, trial):
    registry = trial[2]
    other = registry.publish(registry.load("v1")[1] | {"copy": np.ones(1)}, {})
    registry.activate(other.name)
    await_model(service, other.name)
    for pid in service.worker_pids():
        maps = Path(f"/proc/{pid}/maps")
        eventually(
            lambda m=maps: set(re.findall(r"(\w+)\.model", m.read_text())) == {other.checksum}
        )


def test_a_version_that_is_withdrawn_while_it_loads_never_serves(copy_trained, tmp_path):
    settings = Settings(store=copy_trained(tmp_path / "store"))
    with open_store(settings) as store:
        deployments = Deployments(Replica(store), settings, warm=False)
        registry, before = deployments.registry, deployments.split
        other = registry.publish(registry.load("v1")[1] | {"copy": np.ones(1)}, {})
        assert registry.state().active == other.name
        stream = store.stream_blob
        store.stream_blob = lambda name: registry.rollback() and stream(name)
        deployments.follow()
        assert registry.state().active == "v1"
        assert deployments.split is before


@pytest.mark.parametrize("sees_it_empty", [True, False])
def test_after_redis_is_emptied_and_refilled_a_worker_serves_the_new_v1(
    copy_trained, redis_url, sample, sees_it_empty
):
    settings = Settings(store=copy_trained(redis_url))
    with open_store(settings) as store:
        replica = Replica(store)
        deployments = Deployments(replica, settings, warm=False)
        old = deployments.split.main
        redis.Redis.from_url(redis_url).flushall()
        if sees_it_empty:
            deployments.follow()
            assert deployments.split.main.model.version is None
        with open_store(settings) as other:
            import_files(other, settings, sample.ratings)
            new = train(other, settings, TrainingSettings())
        for _ in ("before it has noticed the loss", "after"):
            deployments.follow()
            replica.sync()
        main = deployments.split.main
        assert old.model.version == main.model.version == "v1"
        assert old.version.checksum != main.version.checksum == new.checksum


def test_a_model_is_loaded_again_once_the_items_folded_into_it_are_lost(copy_trained, redis_url):
    settings = Settings(store=copy_trained(redis_url))
    with open_store(settings) as store:
        replica = Replica(store)
        deployments = Deployments(replica, settings, warm=False)
        StoreWriter(replica, settings.types).add_items(["lost"])
        deployments.fold_in_new_items()
        before = deployments.split.main
        redis.Redis.from_url(redis_url).flushall()
        copy_trained(redis_url)
        replica.sync()
        deployments.follow()
        assert deployments.split.main is not before
        assert deployments.split.main.version == before.version


def test_a_model_that_lacks_arrays_cannot_be_activated(service, trial):
    _, _, registry = trial
    partial = registry.publish({"popularity": registry.load("v1")[1]["popularity"]}, {}).name
    assert "lacks" in refusal(service.http.post(f"/v1/models/{partial}/activate"), 409)


def test_deleted_users_leave_the_memory_of_a_worker_that_nobody_asks(service, trial):
    _, store, _ = trial
    assert service.metric("foldin_hot_users") > 0
    for user in [user for page in store.scan_users() for user in page]:
        ok(service.http.delete(f"/v1/users/{user.user_id}"))
    eventually(lambda: service.metric("foldin_hot_users") == 0)
