import gzip
from datetime import datetime

import pytest
import xlsxwriter

from benchmarks import score
from benchmarks.quality import datasets
from benchmarks.quality.figures import PeerFigures
from benchmarks.quality.list_peers import Ease, Popularity
from benchmarks.score import Row

NINE, TEN = datetime(2011, 1, 1, 9), datetime(2011, 1, 1, 10)
SHOP = [
    ["StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID"],
    [71053, "LANTERN ", 6, NINE, 3.39, 17850],
    [71053, "LANTERN ", 2, TEN, 3.39, 17850],
    [22138, "A RETURN", -1, TEN, 4.95, 17850],
    [22138, "NO CUSTOMER", 1, TEN, 4.95, ""],
    ["POST", "POSTAGE", 1, TEN, 18, 17850],
]


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy h:mm"}) as workbook:
            sheet = workbook.add_worksheet()
            for number, line in enumerate(content):
                sheet.write_row(number, 0, line)
    elif path.suffix == ".gz":
        text = "\n".join(",".join(map(str, line)) for line in content)
        path.write_bytes(gzip.compress(text.encode()))
    else:
        path.write_text(content, encoding="utf-8")


def test_films_keep_their_ids_and_come_in_the_scorers_order(tmp_path):
    lines = [(f"{n}", "007", f"{n}", f"{n % 2}") for n in range(10)]
    write(tmp_path / "movietweetings/ratings.dat", "\n".join(map("::".join, lines)))
    write(tmp_path / "movietweetings/movies.dat", "007::Été (1990)::Crime|Drama\n008::Plain::\n")
    write(tmp_path / "scored.csv.gz", [Row._fields, *lines])

    assert datasets.read(tmp_path, "movietweetings") == score.read(f"{tmp_path}/scored.csv.gz")
    assert datasets.item_attributes(tmp_path, "movietweetings") == {
        "007": {"title": "Été (1990)", "genres": ["Crime", "Drama"]},
        "008": {"title": "Plain", "genres": []},
    }


def test_jesters_sheet_gives_a_row_for_each_rated_joke(tmp_path):
    write(tmp_path / "jester/jester-data-1.xlsx", [[1, -7.82, 99], [1, 99, 0]])

    assert sorted(datasets.read(tmp_path, "jester")) == [
        Row("1", "1", -7.82, None),
        Row("2", "2", 0, None),
    ]


@pytest.mark.parametrize("file", ["Online Retail.xlsx", "transactions.csv.gz"])
def test_the_shop_gives_first_purchases_order_lines_and_prices(tmp_path, file):
    write(tmp_path / "online-retail" / file, SHOP)
    nine, ten = 1293872400, 1293876000

    assert datasets.read(tmp_path, "online-retail") == [
        Row("17850", "71053", None, nine),
        Row("17850", "POST", None, ten),
    ]
    assert datasets.order_lines(tmp_path) == [
        ("17850", "71053", 6, nine),
        ("17850", "71053", 2, ten),
    ]
    attributes = datasets.item_attributes(tmp_path, "online-retail")
    assert attributes["71053"] == {"title": "LANTERN", "price": 3.39}


def test_a_missing_data_set_says_where_it_comes_from(tmp_path):
    with pytest.raises(datasets.MissingData, match="grouplens"):
        datasets.read(tmp_path, "ml-latest-small")


def test_ease_finds_the_tastes_that_popularity_misses(tmp_path):
    rows = [
        Row(f"u{user}", f"taste{user % 10}-{(user // 10 + step) % 5}", None, step)
        for step in range(5)
        for user in range(100)
    ]
    cache = tmp_path / "figures.json"

    popularity, ease = PeerFigures(rows, cache).over([Popularity(), Ease()], "ranking")

    assert popularity < 0.3
    assert ease == 1
    assert list(PeerFigures(rows, cache).known.values()) == [popularity, ease]
