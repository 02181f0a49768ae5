from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldin.core.data.event_types import RATING, kind_of
from foldin.core.data.records import NO_TIME, SECOND
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.io.exporter import export_store
from foldin.io.parquet_records import ParquetRecords
from foldin.io.storing import open_writer, store_item_attributes
from foldin.trainer.data.dataset import sample_on_driver
from foldin.trainer.data.file_source import FileSource
from foldin.trainer.data.partitioned import LocalPartitioned
from foldin.trainer.data.store_partitions import load_dataset
from foldin.trainer.pipeline import is_due, train

ONE_ROW = {"user_id": ["ada"], "item_id": ["a"]}


def read(folder, place):
    settings = Settings(store=str(folder))
    with open_store(settings) as store:
        source = FileSource(
            store, settings, ParquetRecords(str(place), settings.types), LocalPartitioned(range(3))
        )
        source.register_items()
        source.publish_counts(dataset := source.load())
        return sample_on_driver(dataset, seed=0)


def read_columns(tmp_path, columns):
    pq.write_table(pa.table(columns), tmp_path / "records.parquet", row_group_size=1)
    return read(tmp_path / "store", tmp_path / "records.parquet")


def test_an_export_gives_the_stores_own_histories_and_a_model(trained_folder, tmp_path):
    settings, training = Settings(store=trained_folder), TrainingSettings()
    with open_store(settings) as store:
        export_store(store, settings, tmp_path / "export")
        source = FileSource(
            store,
            settings,
            ParquetRecords(str(tmp_path / "export"), settings.types),
            LocalPartitioned([0]),
        )
        assert train(store, settings, training, source).held_back is None
        assert is_due(store, settings, training)
    exported, stored = read(trained_folder, tmp_path / "export"), load_dataset(settings)
    assert exported.user_ids == stored.user_ids
    assert exported.records.tobytes() == stored.records.tobytes()


def test_records_count_as_they_would_in_the_store(tmp_path):
    rows = [(7, "a", 5, None, 20), (7, "a", 1, None, 10), (7, "b", None, None, None)]
    rows += [(7, "b", None, "like", 15), (8, "b", 3, None, 5)]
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
        ["2023-11-14 22:13:20"],
        ["1700000000"],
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
        (ONE_ROW | {"item_id": pa.nulls(1, pa.string())}, "bad item_id: an id cannot be empty"),
        (ONE_ROW | {"item_id": [".."]}, "an id cannot"),
        (ONE_ROW | {"rating": [np.nan]}, "bad rating: it is no number"),
        (ONE_ROW | {"rating": ["good"]}, "cannot be read"),
        (ONE_ROW | {"type": ["like"], "rating": [2]}, "an event cannot have a rating"),
        (ONE_ROW | {"type": ["wave"]}, "unknown event type"),
        (ONE_ROW | {"timestamp": [99_000_000_000]}, "minutes ahead"),
        (ONE_ROW | {"timestamp": [1.7e18]}, "between the years"),
        (ONE_ROW | {"timestamp": [2023_01_01]}, "may be a date"),
        (ONE_ROW | {"timestamp": ["01/02/2023"]}, "bad timestamp: a time must be ISO"),
        (ONE_ROW | {"user_id": [""]}, "bad user_id: an id cannot be empty"),
        (ONE_ROW | {"user_id": [1.5]}, "a fraction"),
        (ONE_ROW | {"user_id": [1e17]}, "too large to be exact"),
        (ONE_ROW | {"Rating": [1], "created_at": [1]}, "Rating to rating, created_at to timestamp"),
        (ONE_ROW | {"rating": [1], "event_type": ["like"]}, "event_type to type. `foldin import`"),
        (ONE_ROW | {"thumbs": [-1]}, "would ignore thumbs"),
        ({name: pa.array([], pa.string()) for name in ONE_ROW}, "no records"),
    ],
)
def test_bad_records_are_refused_before_the_store_changes(tmp_path, columns, message):
    with pytest.raises(InvalidInput, match=message):
        read_columns(tmp_path, columns)
    assert not len(load_dataset(Settings(store=str(tmp_path / "store"))).catalogue)


@pytest.mark.parametrize("rating", [0, 50])
def test_a_rating_off_the_declared_scale_is_refused(tmp_path, rating):
    rows = {"user_id": [1, 2, 3], "item_id": [1, 1, 1], "rating": [1, None, rating]}
    pq.write_table(pa.table(rows), path := str(tmp_path / "records.parquet"))
    assert len(ParquetRecords(path, Settings().types, (0, 50)).read(0, 1)[0]) == 3
    with pytest.raises(InvalidInput, match=f"the rating {rating} is off FOLDIN_RATING_SCALE"):
        ParquetRecords(path, Settings().types, (1, 5)).read(0, 1)


def test_a_place_that_cannot_be_read_is_named_without_its_key(tmp_path):
    with pytest.raises(InvalidInput, match=r"there is no .*nowhere"):
        read(tmp_path, tmp_path / "nowhere")
    with pytest.raises(InvalidInput) as refusal:
        read(tmp_path, "unknown://name:hunter2@bucket/records")
    assert "hunter2" not in str(refusal.value)


def test_whole_floats_are_ids_and_nan_is_no_time(tmp_path):
    dataset = read_columns(tmp_path, ONE_ROW | {"user_id": [1e10], "timestamp": [np.nan]})
    assert (dataset.user_ids, dataset.records["time"].tolist()) == (["10000000000"], [NO_TIME])


def test_partition_folders_are_columns(tmp_path):
    rows = {"user_id": ["007", "008"], "item_id": ["a", "b"], "type": ["dislike", None]}
    table = pa.table(rows | {"rating": [None, 4.5], "year": [2020, 2021]})
    pq.write_to_dataset(table, tmp_path / "records", ["year", "type", "user_id"])
    dataset = read(tmp_path / "store", tmp_path / "records")
    assert dataset.user_ids == ["007", "008"]
    assert dataset.records["kind"].tolist() == [kind_of("dislike"), RATING]


@pytest.mark.parametrize(
    ("attributes", "listed"), [({"title": "A"}, ["a"]), ({"available": True}, ["a", "b", "c"])]
)
def test_new_items_are_as_old_as_their_records_and_stay_out_of_a_described_catalogue(
    tmp_path, attributes, listed
):
    settings = Settings(store=str(tmp_path / "store"))
    with open_store(settings) as store:
        store_item_attributes(open_writer(store, settings), {"a": attributes})
    rows = {
        "user_id": [1, 2, 3, 4, 5],
        "item_id": list("abbbc"),
        "timestamp": [5, 9, 7, None, None],
    }
    catalogue = read_columns(tmp_path, rows).catalogue
    assert catalogue.decode(np.flatnonzero(catalogue.listable())) == listed
    assert catalogue.created_at()[1:].tolist() == [7 * SECOND, 5 * SECOND]


def popularity_in(folder):
    with open_store(Settings(store=str(folder))) as store:
        replica = Replica(store)
        replica.sync()
    return np.trim_zeros(replica.live.trending.popularity, "b").tolist()


def test_only_a_store_without_popularity_of_its_own_gets_the_files(tmp_path, trained_folder):
    for items, counts in [("abb", [1, 2]), ("aab", [2, 1])]:
        read_columns(tmp_path, {"user_id": [1, 2, 3], "item_id": list(items)})
        assert popularity_in(tmp_path / "store") == counts
    own = popularity_in(trained_folder)
    read(trained_folder, tmp_path / "records.parquet")
    assert popularity_in(trained_folder) == own
