"""Export, and restoring it."""

import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from foldin.cli.loading import import_files
from foldin.core.catalogue.item import Item
from foldin.core.data.history import History, Record
from foldin.core.data.records import NO_TIME
from foldin.core.data.user import User
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from foldin.io.exporter import export_store
from foldin.io.storing import open_writer

AT = 1_700_000_000_123_456
ATTRIBUTES = {"title": " a|b\n\u2028=1 ", "n": 2**63 - 1, "x": 1.0, "no": False, "tags": []}
ITEMS = [
    Item("17850.0", AT, ATTRIBUTES | {"embedding": [0.1, -1e-30]}),
    Item("NULL", AT - 1, deleted=True),
    Item(" 007/é ", 5),
    Item("no records", AT, {"available": False, "expires_at": "2099-01-01T00:00:00Z"}),
]
RECORDS = [
    Record(2, None, 0.1 + 0.2, NO_TIME),
    Record(0, None, 0.0, -1),
    Record(1, "view", None, AT),
    Record(0, "rating", -3.0, AT),
    Record(1, "view", 2.0, AT),
    Record(1, "view", None, AT),
    Record(2, "no longer a type", None, AT, "event 1"),
]
USERS = {
    "busy": User(History.of(RECORDS), ATTRIBUTES),
    "1.0": User(History.of(RECORDS[:1])),
    "described": User(attributes={"age": 30}),
    "empty": User(),
}


@pytest.fixture
def original(tmp_path, dump):
    """What a SQLite store of awkward records held when it was exported to `tmp_path / "out"`."""
    settings = Settings(store=str(tmp_path / "original"))
    with open_store(settings) as store:
        writer = open_writer(store, settings)
        writer.edit_items({item.item_id: lambda _, item=item: item for item in ITEMS})
        writer.edit_users({id_: lambda _, user=user: replace(user) for id_, user in USERS.items()})
        export_store(store, settings, tmp_path / "out")
        return dump(store)


def test_every_record_is_restored_exactly_on_either_store(
    original, store, settings, tmp_path, dump
):
    assert original[0] == ITEMS
    assert original[1]["busy"] == (RECORDS, ATTRIBUTES)
    import_files(store, settings, tmp_path / "out")
    items, users = dump(store)
    assert repr((items, sorted(users.items()))) == repr((ITEMS, sorted(original[1].items())))
    assert not import_files(store, settings, tmp_path / "out").changed

    export_store(store, settings, tmp_path / "again")
    back = Settings(store=str(tmp_path / "back"))
    with open_store(back) as third:
        import_files(third, back, tmp_path / "again")
        assert dump(third) == original


def test_a_restore_joins_what_the_store_has(original, store, settings, tmp_path, write, dump):
    import_files(store, settings, write("user,item,rating\n1.0,other,4\nnew,other,5"))
    import_files(store, settings, tmp_path / "out")
    items, users = dump(store)
    assert users.keys() >= {"new", *USERS}
    assert [items[record.item].item_id for record in users["busy"][0][:2]] == [" 007/é ", "17850.0"]


def test_an_empty_store_makes_the_round_trip(store, settings, tmp_path):
    assert export_store(store, settings, tmp_path / "out").records == 0
    assert not import_files(store, settings, tmp_path / "out").changed


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("export.json", None, "not a whole export"),
        ("export.json", json.dumps({"format": 2}), "format 2: upgrade foldin"),
        ("users.jsonl", "", "users.jsonl is damaged"),
        ("records.parquet", None, "cannot be read"),
    ],
)
def test_a_damaged_export_stores_nothing(original, tmp_path, name, content, cause):
    (tmp_path / "out" / name).unlink()
    if content is not None:
        (tmp_path / "out" / name).write_text(content)
    settings = Settings(store=str(tmp_path / "new"))
    with open_store(settings) as store:
        with pytest.raises(InvalidInput, match=cause):
            import_files(store, settings, tmp_path / "out")
        assert store.write_count() == 0


def test_the_factors_are_parquet_and_predict_the_ratings(trained_folder, tmp_path):
    settings = Settings(store=trained_folder)
    with open_store(settings) as store:
        assert export_store(store, settings, tmp_path / "out").model == "v1"
    users, items, records = (
        pq.read_table(tmp_path / "out" / f"{name}.parquet").to_pylist()
        for name in ("user_factors", "item_factors", "records")
    )
    users, items = {u["user_id"]: u for u in users}, {i["item_id"]: i for i in items}
    assert (len(users), len(items)) == (300, 160)

    rated = [record for record in records if record["rating"] is not None]
    pairs = [(users[record["user_id"]], items[record["item_id"]]) for record in rated]
    ratings = np.array([record["rating"] for record in rated])
    predicted = [
        user["rating_bias"]
        + item["rating_bias"]
        + np.dot(user["rating_factors"], item["rating_factors"])
        for user, item in pairs
    ]
    assert np.sqrt(np.mean((predicted - ratings) ** 2)) < 0.85 * ratings.std()

    positive = np.mean([np.dot(u["picking_factors"], i["picking_factors"]) for u, i in pairs])
    means = [np.mean([e["picking_factors"] for e in side.values()], 0) for side in (users, items)]
    assert positive > 1.5 * np.dot(*means) > 0
