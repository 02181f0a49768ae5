import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.io.importer import read_files
from foldin.io.options import ReadOptions


@pytest.fixture
def items(write):
    def items(file, **options):
        path = write(file) if isinstance(file, str) else file
        return read_files(Settings(), None, path, None, ReadOptions(**options)).items

    return items


@pytest.mark.parametrize(
    "text",
    [
        'movieId,title,genres\n01,"Up, Up | ""Away""",Comedy|Drama\n2,1984,Drama\n',
        '01::Up, Up | "Away"::Comedy|Drama\n2::1984::Drama\n',
    ],
)
def test_movielens_layouts_load_with_a_list_in_every_row(items, text):
    assert items(text) == {
        "01": {"title": 'Up, Up | "Away"', "genres": ["Comedy", "Drama"]},
        "2": {"title": "1984", "genres": ["Drama"]},
    }


def test_movielens_users_load_with_no_header(write):
    users = read_files(Settings(), None, None, write("1::F::25::10::02460\n"), ReadOptions()).users
    assert users == {"1": {"gender": "F", "age": 25, "occupation": 10, "zip": "02460"}}


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("price", ["12,5", "3", "n/a", "#DIV/0!"], [12.5, 3, None, None]),
        ("zip", ["02110", "10001"], ["02110", "10001"]),
        ("size", ["38", "XL", ""], ["38", "XL", None]),
        ("country", ["NA", "DE"], ["NA", "DE"]),
        ("organic", ["Yes", "FALSE"], [True, False]),
        ("tags", ['["a", "b"]', "c", "[]"], [["a", "b"], ["c"], []]),
        ("Available", ["1", "no"], [True, False]),
        ("Created At", ["25.12.2011"], ["2011-12-25T00:00:00Z"]),
        ("expires_at", ["2099-01-01"], ["2099-01-01T00:00:00Z"]),
        ("embedding", ["[0.5, -1]", "1|2"], [[0.5, -1], [1, 2]]),
    ],
)
def test_a_column_gets_the_one_type_that_fits_all_its_cells(items, name, cells, values):
    text = f"id\t{name}\n" + "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells))
    key = name.lower().replace(" ", "_")
    assert [each.get(key) for each in items(text).values()] == values


def test_a_flag_makes_quotes_part_of_the_text(items):
    text = 'id\ttitle\n1\t"Weird Al" Live\n2\t"12\n3\tUp\n'
    with pytest.raises(InvalidInput, match="--no-quotes"):
        items(text)
    titles = [each["title"] for each in items(text, no_quotes=True).values()]
    assert titles == ['"Weird Al" Live', '"12', "Up"]


def test_a_repeated_header_does_not_turn_numbers_into_text(items):
    assert items("sku,price\na,1\nsku,price\nb,2\n") == {"a": {"price": 1}, "b": {"price": 2}}


def test_the_report_names_the_cell_that_keeps_a_column_from_being_numbers(write):
    path = write("id,price\n1,5\n2,6\n3,ask\n")
    (report,) = read_files(Settings(), None, path, None, ReadOptions()).reports
    assert report.attributes == {"price": "text, as 'ask' is not a number"}


def test_columns_are_renamed_and_left_out(items):
    text = "Code,Name,Cost,Brand\na,Lamp,5,Öko\n"
    assert items(text, columns="item_id=Code,title=Name,Cost=-") == {
        "a": {"title": "Lamp", "Brand": "Öko"}
    }
    assert items(text, columns="item_id,title,-,-") == {"a": {"title": "Lamp"}}


def test_json_keeps_its_types_and_null_removes(items, write):
    text = '{"id": 1, "zip": "10001", "tags": ["a"], "price": null, "embedding": [1, 2],}'
    assert items(write(text, "items.jsonl")) == {
        "1": {"zip": "10001", "tags": ["a"], "price": None, "embedding": [1, 2]}
    }


def test_parquet_keeps_its_types_and_null_is_an_empty_cell(items, tmp_path):
    row = {"zip": "10001", "tags": ["a"], "price": 1.5, "embedding": [0.5, 2.0]}
    rows = [{"id": 1, **row, "created_at": date(2020, 1, 2)}, {"id": 2, "price": float("nan")}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "items.parquet")
    assert items(tmp_path / "items.parquet") == {
        "1": {**row, "created_at": "2020-01-02T00:00:00Z"},
        "2": {},
    }


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "id,available\n1,true\n2,maybe", "line 3: attribute 'available'"),
        ("a.csv", "id,title\n1,A\n,B", "line 3: id is '': an id is needed"),
        ("a.csv", "id,size,size\n1,2,3", "two columns are called 'size'"),
        ("a.csv", "1,Lamp\n2,Rug", "--columns item_id=COLUMN"),
        ("a.jsonl", '{"id": {"$oid": "5f"}}', "line 1: id is .*cannot be an object"),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "box": {"a": 1}}', "line 2: attribute 'box'"),
        ("a.jsonl", '{"id": 1, "a": ' + "[" * 500 + "]" * 500 + "}", "line 1: attribute 'a'"),
        ("a.jsonl", '{"id": 1, "a": ' + "[" * 10**6 + "]" * 10**6 + "}", "cannot be read"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_attributes_are_refused_with_the_cause(items, write, name, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        items(write(text, name))


def named(cells):
    return "id\tname\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize("odd", ["Moon Farm | Winter Pack", "Quest 1|Quest 2", '["Live"]'])
def test_one_name_that_looks_like_a_list_leaves_the_names_as_text(items, write, odd):
    names = [odd, *(f"Quest {n}" for n in range(50))]
    assert [each["name"] for each in items(named(names)).values()] == names
    lines = "\n".join(json.dumps({"id": n, "name": name}) for n, name in enumerate(names))
    assert [each["name"] for each in items(write(lines, "a.jsonl")).values()] == names


def test_one_list_of_values_that_other_rows_share_makes_lists(items):
    found = items(named(["tag 1 | tag 2", *(f"tag {n % 30}" for n in range(200))]))
    assert (found["0"], found["1"]) == ({"name": ["tag 1", "tag 2"]}, {"name": ["tag 0"]})


def test_bars_that_may_be_prose_need_the_flag(items):
    text = named(["Lamp | Brass", "Rug"])
    with pytest.raises(InvalidInput, match=r"name could be text or lists.*--lists"):
        items(text)
    assert items(text, lists="name")["0"] == {"name": ["Lamp", "Brass"]}
    assert items(text, lists="-")["0"] == {"name": "Lamp | Brass"}


def test_recboles_types_are_not_part_of_the_names(items):
    assert items("item_id:token\tprice:float\na\t5\n") == {"a": {"price": 5}}


def test_parquet_attributes_need_no_string_annotation(items, tmp_path):
    table = pa.table({"id": [1], "by": ["Zoë".encode()], "tags": [["é".encode()]]})
    pq.write_table(table, tmp_path / "items.parquet")
    assert items(tmp_path / "items.parquet") == {"1": {"by": "Zoë", "tags": ["é"]}}


@pytest.mark.parametrize(("bars", "rows"), [(1, 3), (8, 200)])
def test_a_few_bars_that_could_be_either_are_asked_about(items, write, bars, rows):
    lines = "".join(f"{n},P{n}{f'|Q{n}' * (n < bars)}\n" for n in range(rows))
    with pytest.raises(InvalidInput, match="--lists"):
        items(write(f"id,director\n{lines}"))
