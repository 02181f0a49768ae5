"""What an import leaves in the store."""

import pytest

from foldin.cli.loading import import_files
from foldin.core.data.history import MAX_RECORDS
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.io.options import ReadOptions

MIXED = """user,item,type,rating,time,event_id
ann,a,,2,1700000100,
ann,a,,5,1700000000,
ann,b,view,,1700000000,
ann,b,view,,1700000000,
ann,c,cart,,1700000200,e1
ann,c,cart,,1700000300,e1
ann,d,click,,,
"""
ORDERS = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
1,85123A,LANTERN,6,2010-12-01 08:26:00,2.55,17850.0
1,71053,MUG,2,2010-12-01 08:26:00,3.39,17850.0
1,22752,BOX,4,2010-12-01 08:26:00,3.39,17850.0
1,POST,POSTAGE,1,2010-12-01 08:26:00,18,17850.0
2,71053,MUG,1,2010-12-01 09:00:00,3.39,
C3,85123A,LANTERN,-6,2010-12-02 10:00:00,2.55,17850.0
C3,22752,BOX,-1,2010-12-02 10:00:00,3.39,17850.0
"""


def popular(store):
    replica = Replica(store)
    replica.sync()
    catalogue, popularity = replica.live.catalogue, replica.live.trending.popularity
    return {
        id_
        for id_, code in catalogue.codes.items()
        if popularity[code] * catalogue.listable()[code]
    }


def test_the_newest_rating_wins_and_equal_lines_add_up(store, settings, write, dump):
    import_files(store, settings, write(MIXED))
    items, users = dump(store)
    assert [(items[each.item].item_id, each.type, each.value) for each in users["ann"][0]] == [
        ("d", "click", None),
        ("b", "view", None),
        ("b", "view", None),
        ("a", None, 2),
        ("c", "cart", None),
    ]


def test_importing_twice_writes_nothing(store, settings, write):
    files = {"items": write("id,title\na,A", "i.csv"), "users": write("id,age\nbob,30", "u.csv")}
    assert import_files(store, settings, write(MIXED), **files).changed
    writes = store.write_count()
    assert not import_files(store, settings, write(MIXED), **files).changed
    assert store.write_count() == writes


def test_a_file_that_has_grown_adds_only_its_new_lines(store, settings, write, dump):
    import_files(store, settings, write(MIXED))
    import_files(store, settings, write(MIXED + "ann,b,view,,1700000000,\n"))
    assert len(dump(store)[1]["ann"][0]) == 6


def test_one_bad_file_keeps_the_good_ones_out_too(store, settings, write):
    with pytest.raises(InvalidInput, match=r"items.csv: line 2"):
        import_files(store, settings, write(MIXED), items=write("id,available\na,?", "items.csv"))
    assert store.write_count() == 0


def test_an_orders_id_as_the_event_id_is_refused_with_the_flag_that_keeps_every_line(
    store, settings, write
):
    path = write("user,item,event_id\nann,a,o1\nbo,b,o1\nann,a,o1\nann,c,o1\n")
    with pytest.raises(InvalidInput, match=r"line 5: .* --columns event_id=-"):
        import_files(store, settings, path)
    import_files(store, settings, path, options=ReadOptions(columns="event_id=-"))
    assert popular(store) == {"a", "b", "c"}


def test_attributes_merge_and_an_empty_cell_changes_nothing(store, settings, write, dump):
    for text in ("id,price,brand\na,1,Öko", "id,price,brand,size\na,2,,L"):
        import_files(store, settings, items=write(text), users=write(text))
    (item,), users = dump(store)
    assert item.attributes == users["a"][1] == {"price": 2, "brand": "Öko", "size": "L"}


def test_a_shops_orders_count_without_guests_returns_and_postage(store, settings, write):
    (report,) = import_files(store, settings, write(ORDERS)).files
    assert report.events == {"purchase": 6}
    assert (report.users, report.rows_without_user, report.negative_events) == (1, 1, 2)
    assert popular(store) == {"71053", "22752", "POST"}
    import_files(store, settings, items=write("item_id,available\nPOST,false"))
    assert popular(store) == {"71053", "22752"}


def test_a_full_history_does_not_keep_other_users_out(store, settings, write, dump):
    import_files(store, settings, write("user,item\n" + "bot,1\n" * MAX_RECORDS))
    report = import_files(store, settings, write("user,item\nbot,2\nann,2\n"))
    assert report.full_users == ["bot"]
    assert "Left out user 'bot'" in str(report)
    lengths = {user: len(records) for user, (records, _) in dump(store)[1].items()}
    assert lengths == {"bot": MAX_RECORDS, "ann": 1}


def test_a_store_with_a_model_gets_every_changed_item_of_many_pages(
    copy_trained, tmp_path, write, dump
):
    copy_trained(folder := tmp_path / "served")
    prices = write("item_id,price\n" + "".join(f"film-{n},{n}\n" for n in range(1, 451)))
    with open_store(settings := Settings(store=str(folder))) as store:
        changes = [import_files(store, settings, items=prices).changed for _ in range(2)]
        items, _ = dump(store)
    assert changes == [True, False]
    assert sorted(item.attributes["price"] for item in items) == list(range(1, 451))


@pytest.fixture
def order(store, settings, write, dump):
    """Import one customer's lines with no times. Gives the repeats, and all that they bought."""

    def order(*lines, **options):
        path = write("user,item,quantity\n" + "".join(f"ann,{line}\n" for line in lines))
        report = import_files(store, settings, path, options=ReadOptions(**options))
        items, users = dump(store)
        bought = [f"{items[each.item].item_id},{each.value:g}" for each in users["ann"][0]]
        return report.already_stored, " ".join(bought)

    return order


def test_a_second_file_with_no_times_adds_its_lines_once(order):
    assert order("tea,1", "cup,2") == (0, "tea,1 cup,2")
    assert order("tea,3", "pot,1") == (0, "tea,1 cup,2 tea,3 pot,1")
    assert order("tea,3", "pot,1") == order("tea,1", "cup,2") == (2, "tea,1 cup,2 tea,3 pot,1")
    assert order("tea,3", "tea,3", "pot,1") == (2, "tea,1 cup,2 tea,3 pot,1 tea,3")


@pytest.mark.parametrize(
    ("repeats", "outcome"),
    [("add", (0, "tea,1 cup,2 tea,1 pot,1")), ("skip", (1, "tea,1 cup,2 pot,1"))],
)
def test_a_line_that_may_be_a_repeat_or_a_new_purchase_needs_the_flag(
    order, store, repeats, outcome
):
    order("tea,1", "cup,2")
    writes = store.write_count()
    with pytest.raises(InvalidInput, match=r"user 'ann'.*--repeats add"):
        order("tea,1", "pot,1")
    assert store.write_count() == writes
    assert order("tea,1", "pot,1", repeats=repeats) == outcome


def test_the_report_counts_what_was_already_stored_but_not_a_changed_rating(store, settings, write):
    import_files(store, settings, write("user,item,rating\nann,a,1\nann,b,2\n"))
    report = import_files(store, settings, write("user,item,rating\nann,a,1\nann,b,5\nbo,a,1\n"))
    assert report.already_stored == 1
    assert "already had 1 record" in str(report)
