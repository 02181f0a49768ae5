import fcntl
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from foldin.core.data.records import DAY, now
from foldin.core.errors import DamagedModel, DoesNotExist, InvalidInput, StoreUnavailable
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings


@pytest.fixture
def settings(store_url, tmp_path):
    return Settings(store=store_url, cache_dir=tmp_path / "cache")


@pytest.fixture
def registry(store, settings):
    return Registry(store, settings)


def publish(registry, times=1, **options):
    for _ in range(times):
        number = len(registry.state().versions)
        version = registry.publish({"bias": np.full(100, number, np.float32)}, {}, **options)
    return version.name


def listed(registry):
    return [version.name for version in registry.state().versions]


def cached(settings):
    return list(settings.cache_dir.rglob("*.model"))


def test_arrays_come_back_equal_plain_aligned_and_read_only(registry):
    arrays = {
        "rating.item_factors": np.arange(15, dtype=np.float32).reshape(3, 5).T,
        "index": np.arange(7, dtype=np.uint8),
        "mean": np.array(3.5),
        "pairs": np.ones(3, [("item", "<i4"), ("weight", "<f8")]),
        "empty": np.empty((0, 8), np.float32),
    }
    published = registry.publish(arrays, {"users": np.int64(3), "metrics": {"rmse": np.float32(1)}})
    version, loaded = registry.load("v1")
    assert version == published
    assert version.info == {"users": 3, "metrics": {"rmse": 1}}
    assert list(loaded) == list(arrays)
    for name, array in loaded.items():
        np.testing.assert_array_equal(array, arrays[name], strict=True)
        assert type(array) is np.ndarray
        assert array.flags.c_contiguous and array.flags.aligned and not array.flags.writeable


def test_nothing_is_pickled(registry):
    with pytest.raises(ValueError, match="pickle"):
        registry.publish({"ids": np.array([{}], object)}, {})


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_model_that_is_not_finite_is_refused_at_both_ends(registry, value, monkeypatch):
    arrays = {"bias": np.array([1, value, 2], np.float32)}
    with pytest.raises(DamagedModel, match="bias"):
        registry.publish(arrays, {})
    assert listed(registry) == []
    with monkeypatch.context() as patch:
        patch.setattr("foldin.core.registry.registry.check_finite", lambda _: None)
        registry.publish(arrays, {})
    with pytest.raises(DamagedModel, match="bias"):
        registry.load("latest")


def test_a_newer_model_format_is_refused_by_name(registry, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("foldin.core.registry.model_file.MODEL_FORMAT", 99)
        publish(registry)
    with pytest.raises(DamagedModel, match="format 99"):
        registry.load("v1")


def test_a_damaged_or_missing_blob_is_refused(registry, store):
    publish(registry, 2)
    store.write_blob("models/v1", store.read_blob("models/v1")[:-1] + b"!")
    store.delete_blob("models/v2")
    for name in ("v1", "v2"):
        with pytest.raises(DamagedModel, match=name):
            registry.load(name)


def test_a_damaged_cache_entry_is_rebuilt(registry, settings):
    publish(registry)
    registry.load("v1")
    (entry,) = cached(settings)
    entry.write_bytes(entry.read_bytes()[:-1] + b"!")
    assert not registry.load("v1")[1]["bias"].any()


def test_workers_that_load_at_once_fetch_one_copy(registry, store, settings, monkeypatch):
    publish(registry)
    fetched, stream = [], store.stream_blob
    monkeypatch.setattr(store, "stream_blob", lambda name: fetched.append(name) or stream(name))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Registry(store, settings).load("v1"), range(4)))
    assert len(fetched) == len(cached(settings)) == 1


def test_a_cached_version_loads_while_another_is_being_fetched(registry, settings):
    publish(registry)
    registry.load("v1")
    (entry,) = cached(settings)
    with entry.with_name("lock").open("w") as lock, ThreadPoolExecutor(1) as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            assert pool.submit(registry.load, "v1").result(timeout=30)[0].name == "v1"
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)


def test_a_pruned_version_leaves_store_and_cache_but_its_arrays_live_on(registry, store, settings):
    registry.publish({"bias": np.arange(3)}, {})
    _, arrays = registry.load("v1")
    publish(registry, 5)
    version, _ = registry.load("v6")
    assert listed(registry) == ["v2", "v3", "v4", "v5", "v6"]
    assert store.read_blob("models/v1") is None
    assert [entry.stem for entry in cached(settings)] == [version.checksum]
    assert arrays["bias"].tolist() == [0, 1, 2]


def test_an_unusable_cache_folder_is_explained(registry, settings):
    publish(registry)
    settings.cache_dir.touch()
    with pytest.raises(StoreUnavailable, match="FOLDIN_CACHE_DIR"):
        registry.load("v1")


def test_a_version_serves_only_after_its_vectors_are_written(registry):
    publish(registry)
    seen = []
    publish(registry, before_activation=lambda name: seen.append((name, registry.state().active)))
    assert (seen, registry.state().active) == ([("v2", "v1")], "v2")


def test_a_failed_publication_leaves_nothing_and_its_name_is_not_reused(registry, store):
    with pytest.raises(ZeroDivisionError):
        publish(registry, before_activation=lambda _: 1 / 0)
    assert (listed(registry), store.read_blob("models/v1")) == ([], None)
    assert publish(registry) == "v2"


def test_a_dead_trainers_blob_is_removed_later_and_never_listed(registry, store, monkeypatch):
    def hang_for_a_day(name):
        publish(registry)
        assert store.read_blob("models/v1")
        monkeypatch.setattr("foldin.core.registry.registry.now", lambda: now() + DAY)
        publish(registry)
        assert store.read_blob("models/v1") is None

    with pytest.raises(StoreUnavailable, match="v1"):
        publish(registry, before_activation=hang_for_a_day)
    assert listed(registry) == ["v2", "v3"]


def test_trainers_at_once_get_different_names(registry):
    with ThreadPoolExecutor(4) as pool:
        names = list(pool.map(lambda _: publish(registry), range(12)))
    assert set(names) == {f"v{number}" for number in range(1, 13)}
    assert listed(registry) == ["v8", "v9", "v10", "v11", "v12"]
    assert registry.state().active == "v12"


def test_a_held_back_version_serves_only_when_named(registry):
    publish(registry)
    publish(registry, held_back="worse", before_activation=pytest.fail)
    assert registry.state().active == registry.activate("latest").active == "v1"
    assert registry.activate("v2").active == "v2"


def test_a_rollback_skips_held_back_versions_and_stays_until_activate_latest(registry):
    publish(registry)
    publish(registry, held_back="worse")
    publish(registry)
    assert registry.rollback().active == "v1"
    publish(registry)
    assert registry.state().active == "v1"
    assert registry.activate("latest").active == "v4"
    publish(registry)
    assert registry.state().active == "v5"


def test_a_canary_holds_both_versions_through_training_and_pruning(registry):
    publish(registry, 3)
    registry.rollback("v2")
    registry.activate("latest", 0.1)
    publish(registry, 6)
    state = registry.state()
    assert (state.active, state.canary) == ("v2", ("v3", 0.1))
    assert listed(registry) == ["v1", "v2", "v3", "v5", "v6", "v7", "v8", "v9"]
    state = registry.activate("v3", 1)
    assert (state.active, state.canary) == ("v3", None)


def test_a_canary_pins_the_active_version(registry):
    publish(registry, 2)
    registry.activate("v1", 0.5)
    publish(registry)
    assert registry.state().active == "v2"


def test_pruning_keeps_the_latest_behind_many_held_back_versions(registry):
    publish(registry, 2)
    registry.rollback()
    publish(registry, 6, held_back="worse")
    assert registry.activate("latest").active == "v2"


def test_impossible_choices_are_explained_and_change_nothing(registry):
    with pytest.raises(DoesNotExist, match="foldin train"):
        registry.activate("latest")
    publish(registry, held_back="worse")
    with pytest.raises(DoesNotExist, match="held back"):
        registry.activate("latest")
    with pytest.raises(InvalidInput, match="other users"):
        registry.activate("v1", 0.5)
    publish(registry)
    before = registry.state()
    with pytest.raises(DoesNotExist, match="v1, v2"):
        registry.rollback("v7")
    with pytest.raises(DoesNotExist, match="no earlier"):
        registry.rollback()
    with pytest.raises(InvalidInput, match="is the active"):
        registry.activate("v2", 0.5)
    for share in (0, 10, float("nan")):
        with pytest.raises(InvalidInput, match="share"):
            registry.activate("v1", share)
    assert registry.state() == before
