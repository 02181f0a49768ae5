"""Four public data sets, each in a subfolder of its name, as its makers publish it.

Either workbook may be replaced by a gzipped CSV file. For the shop that is the sheet as it stands,
with times as 2010-12-01 08:26:00. For Jester it is a line for each rating, in the sheet's order,
under the header user_id,item_id,rating, with users and jokes numbered from 1.
"""

import csv
import gzip
import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

import fastexcel

from benchmarks.score import Row

SOURCES = {
    "ml-latest-small": "ratings.csv and movies.csv, from https://grouplens.org/datasets/movielens/",
    "movietweetings": (
        "ratings.dat and movies.dat, from snapshots/100K of "
        "https://github.com/sidooms/MovieTweetings"
    ),
    "jester": "jester-data-1.xls, from https://eigentaste.berkeley.edu/dataset/",
    "online-retail": "Online Retail.xlsx, from https://archive.ics.uci.edu/dataset/352",
}
JESTER_UNRATED = 99


class MissingData(Exception):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(f"{folder / name} should hold {SOURCES[name]}")


class OrderLine(NamedTuple):
    user_id: str
    item_id: str
    quantity: int
    timestamp: int


def read(folder: Path, name: str) -> list[Row]:
    """Rows in the scorer's order: by time, and ties in a fixed random order."""
    reader = {
        "ml-latest-small": _movielens,
        "movietweetings": _movietweetings,
        "jester": _jester,
        "online-retail": _first_purchases,
    }[name]
    draw = random.Random(0).random
    return sorted(reader(folder), key=lambda row: (row.timestamp or 0, draw()))


def item_attributes(folder: Path, name: str) -> dict[str, dict[str, Any]]:
    """A film's title and genres, or a product's title and usual price. Jokes have none."""
    if name == "jester":
        return {}
    if name == "online-retail":
        return _products(folder)
    if name == "movietweetings":
        films = _dat_lines(_find(folder, name, "movies.dat"))
    else:
        films = (list(line.values()) for line in _lines(_find(folder, name, "movies.csv")))
    return {
        item: {
            "title": title,
            "genres": [] if genres in ("", "(no genres listed)") else genres.split("|"),
        }
        for item, title, genres in films
    }


def order_lines(folder: Path) -> list[OrderLine]:
    """The shop's sales of products to known customers, repeats included, in time order."""
    # A product's code starts with a digit; postage, fees and manual entries have words.
    products = (line for line in _sales(folder) if line["StockCode"][0].isdigit())
    return sorted(map(_order_line, products), key=lambda line: line.timestamp)


def _movielens(folder: Path) -> Iterator[Row]:
    for line in _lines(_find(folder, "ml-latest-small", "ratings.csv")):
        yield Row(line["userId"], line["movieId"], float(line["rating"]), int(line["timestamp"]))


def _movietweetings(folder: Path) -> Iterator[Row]:
    for user, item, rating, timestamp in _dat_lines(_find(folder, "movietweetings", "ratings.dat")):
        yield Row(user, item, float(rating), int(timestamp))


def _jester(folder: Path) -> Iterator[Row]:
    path = _find(folder, "jester", "*.xls*", "*.csv.gz")
    if path.suffix == ".gz":
        for line in _lines(path):
            yield Row(line["user_id"], line["item_id"], float(line["rating"]), None)
        return
    sheet = fastexcel.read_excel(path).load_sheet(0, header_row=None, dtypes="float")
    for user, cells in enumerate(sheet.to_arrow().to_pylist(), 1):
        _count, *ratings = cells.values()
        for joke, rating in enumerate(ratings, 1):
            if rating != JESTER_UNRATED:
                yield Row(str(user), str(joke), rating, None)


def _first_purchases(folder: Path) -> Iterator[Row]:
    first: dict[tuple[str, str], int] = {}
    for line in map(_order_line, _sales(folder)):
        first.setdefault((line.user_id, line.item_id), line.timestamp)
    return (Row(user, item, None, timestamp) for (user, item), timestamp in first.items())


def _products(folder: Path) -> dict[str, dict[str, Any]]:
    titles, prices = {}, defaultdict(list)
    for line in _sales(folder):
        titles[line["StockCode"]] = line["Description"].strip()
        prices[line["StockCode"]].append(float(line["UnitPrice"]))
    return {item: {"title": titles[item], "price": median_low(prices[item])} for item in titles}


def _sales(folder: Path) -> Iterator[dict[str, str]]:
    """Lines that name a customer and are not returns."""
    lines = _lines(_find(folder, "online-retail", "*.xlsx", "transactions.csv.gz"))
    return (line for line in lines if line["CustomerID"] and int(line["Quantity"]) > 0)


def _order_line(line: dict[str, str]) -> OrderLine:
    time = datetime.fromisoformat(line["InvoiceDate"]).replace(tzinfo=UTC)
    return OrderLine(
        line["CustomerID"], line["StockCode"], int(line["Quantity"]), round(time.timestamp())
    )


def _find(folder: Path, name: str, *patterns: str) -> Path:
    for pattern in patterns:
        if paths := sorted((folder / name).glob(pattern)):
            return paths[0]
    raise MissingData(folder, name)


def _lines(path: Path) -> Iterator[dict[str, str]]:
    if path.suffix == ".xlsx":
        yield from fastexcel.read_excel(path).load_sheet(0, dtypes="string").to_arrow().to_pylist()
        return
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def _dat_lines(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8") as file:
        for line in file:
            yield line.rstrip("\n").split("::")
