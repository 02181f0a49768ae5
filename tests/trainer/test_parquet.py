from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from core.errors import InvalidInput
from core.event_types import RATING, kind_of
from core.records import NO_TIME, SECOND
from core.settings import Settings, TrainingSettings
from core.store.opening import open_store
from trainer.dataset import load_dataset, sample_here
from trainer.files.exporter import export_store
from trainer.parquet import ParquetSource
from trainer.parts import LocalParts
from trainer.training import is_due, train

ONE_ROW = {"user_id": ["ada"], "item_id": ["a"]}


def read(folder, place):
    settings = Settings(store=str(folder))
    with open_store(settings) as store:
        source = ParquetSource(store, settings, str(place), LocalParts(range(3)))
        return sample_here(source.read(), seed=0)


def read_columns(tmp_path, columns):
    pq.write_table(pa.table(columns), tmp_path / "records.parquet", row_group_size=1)
    return read(tmp_path / "store", tmp_path / "records.parquet")


def test_an_export_gives_the_stores_own_histories_and_a_model(trained_folder, tmp_path):
    settings, training = Settings(store=trained_folder), TrainingSettings()
    with open_store(settings) as store:
        export_store(store, settings, tmp_path / "export")
        source = ParquetSource(store, settings, str(tmp_path / "export"), LocalParts([0]))
        assert train(store, settings, training, source).held_back is None
        assert is_due(store, settings, training)
    exported, stored = read(trained_folder, tmp_path / "export"), load_dataset(settings)
    assert exported.user_ids == stored.user_ids
    assert exported.records.tobytes() == stored.records.tobytes()


def test_records_count_as_they_would_in_the_store(tmp_path):
    rows = [(7, "a", 5, None, 20), (7, "a", 1, None, 10), (7, "b", None, None, None)]
    rows += [(7, "b", 2, "like", 15), (8, "b", 3, None, 5)]
    names = "user_id", "item_id", "rating", "type", "timestamp"
    dataset = read_columns(tmp_path, dict(zip(names, zip(*rows, strict=True), strict=True)))
    assert dataset.user_ids == ["7", "8"]
    history = dataset.histories[0]
    assert dataset.catalogue.decode(history["item"]) == ["b", "b", "a"]
    assert history["kind"].tolist() == [kind_of("click"), kind_of("like"), RATING]
    assert history["time"].tolist() == [NO_TIME, 15 * SECOND, 20 * SECOND]
    np.testing.assert_array_equal(history["value"], [np.nan, np.nan, 5])


@pytest.mark.parametrize(
    "time",
    [
        [1_700_000_000],
        [1_700_000_000_000],
        [1.7e9],
        ["2023-11-14T22:13:20Z"],
        pa.array([datetime.fromtimestamp(1.7e9, UTC)], pa.timestamp("ns")),
    ],
)
def test_times_come_in_the_usual_forms(tmp_path, time):
    dataset = read_columns(tmp_path, ONE_ROW | {"timestamp": time})
    assert dataset.records["time"].tolist() == [1_700_000_000 * SECOND]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": ["ada"], "item": ["a"]}, "needs the columns user_id and item_id"),
        (ONE_ROW | {"item_id": pa.nulls(1, pa.string())}, "no item_id"),
        (ONE_ROW | {"item_id": [".."]}, "an id cannot"),
        (ONE_ROW | {"rating": [np.nan]}, "a rating that is no number"),
        (ONE_ROW | {"rating": ["good"]}, "cannot be read"),
        (ONE_ROW | {"type": ["wave"]}, "unknown event type"),
        (ONE_ROW | {"timestamp": [99_000_000_000]}, "future"),
        ({name: pa.array([], pa.string()) for name in ONE_ROW}, "no records"),
    ],
)
def test_bad_records_are_refused_before_the_store_changes(tmp_path, columns, message):
    with pytest.raises(InvalidInput, match=message):
        read_columns(tmp_path, columns)
    assert not len(load_dataset(Settings(store=str(tmp_path / "store"))).catalogue)


def test_a_place_that_cannot_be_read_is_named_without_its_key(tmp_path):
    with pytest.raises(InvalidInput, match=r"there is no .*nowhere"):
        read(tmp_path, tmp_path / "nowhere")
    with pytest.raises(InvalidInput) as refusal:
        read(tmp_path, "unknown://name:hunter2@bucket/records")
    assert "hunter2" not in str(refusal.value)
