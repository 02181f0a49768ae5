"""Imports bring no deleted user back, and exports leave out what is deleted."""

import pyarrow.parquet as pq

from foldin.cli.loading import import_files
from foldin.core.data.records import SECOND
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from foldin.core.store.tombstones import Tombstone, Tombstones
from foldin.io.exporter import export_store
from foldin.io.storing import open_writer

DELETED_AT = 1_700_000_000
HEADER = "user_id,item_id,type,timestamp\n"


def delete(store, settings, user_id):
    Tombstones(store).add(user_id, Tombstone(DELETED_AT * SECOND, DELETED_AT * SECOND))
    open_writer(store, settings).edit_users({user_id: lambda _: None})


def test_an_old_file_or_export_brings_no_deleted_user_back(store, settings, write, dump, tmp_path):
    old = write(f"{HEADER}ada,1,like,{DELETED_AT}\nada,2,like,\nbob,1,like,\n")
    users = write("user_id,age\nada,36\nbob,40\n", "users.csv")
    import_files(store, settings, old, users=users)
    export_store(store, settings, tmp_path / "backup")
    delete(store, settings, "ada")
    for report in (
        import_files(store, settings, old, users=users),
        import_files(store, settings, tmp_path / "backup"),
    ):
        assert not report.changed
        assert "1 deleted user" in str(report)
    assert list(dump(store)[1]) == ["bob"]


def test_later_rows_start_a_deleted_user_afresh(store, settings, write, dump):
    delete(store, settings, "ada")
    rows = f"ada,1,like,{DELETED_AT}\nada,2,like,{DELETED_AT + 1}\n"
    import_files(store, settings, write(HEADER + rows))
    records, _ = dump(store)[1]["ada"]
    assert [record.time for record in records] == [(DELETED_AT + 1) * SECOND]


def test_an_import_keeps_a_purchase_whose_event_id_is_on_another_item(store, settings, write, dump):
    for item in ("kettle", "mug", "mug"):
        rows = f"user_id,item_id,type,event_id\nada,{item},purchase,1\n"
        import_files(store, settings, write(rows))
    assert len(dump(store)[1]["ada"][0]) == 2


def test_an_export_has_no_factors_of_what_is_deleted(trained_folder, tmp_path):
    with open_store(settings := Settings(store=trained_folder)) as store:
        delete(store, settings, "user-1")
        open_writer(store, settings).delete_item("film-1")
        report = export_store(store, settings, tmp_path / "out")
    assert (report.users, report.items) == (299, 159)
    for kind, deleted, count in (("user", "user-1", 299), ("item", "film-1", 159)):
        ids = pq.read_table(tmp_path / "out" / f"{kind}_factors.parquet")[f"{kind}_id"].to_pylist()
        assert len(ids) == count
        assert deleted not in ids
