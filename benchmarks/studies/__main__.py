"""Measure cold starts, repeat purchases and each signal's worth, on public data."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from benchmarks.quality import datasets
from benchmarks.score import Row
from benchmarks.studies.cold_start import new_items, new_users
from benchmarks.studies.repeats import next_orders
from benchmarks.studies.signals import without_each
from benchmarks.table import print_table

DESCRIBED = ("ml-latest-small", "movietweetings", "online-retail")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studies", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `python -m benchmarks.quality`")
    parser.add_argument("--only", choices=["cold-start", "repeats", "signals"])
    options = parser.parse_args()
    try:
        sets = {
            name: (
                datasets.read(options.folder, name),
                datasets.item_attributes(options.folder, name),
            )
            for name in DESCRIBED
        }
    except datasets.MissingData as error:
        raise SystemExit(error) from None

    if options.only in (None, "cold-start"):
        _print("New items", {name: new_items(*data, seed=0) for name, data in sets.items()})
        _print(
            "New users, NDCG@10", {name: new_users(*data, seed=0) for name, data in sets.items()}
        )
    if options.only in (None, "repeats"):
        lines = datasets.order_lines(options.folder)
        rows = [Row(line.user_id, line.item_id, None, line.timestamp) for line in lines]
        _print("The next order, NDCG@10", next_orders(rows))
    if options.only in (None, "signals"):
        figures = {
            f"{protocol}, {name}": without_each(*data, protocol)
            for protocol in ("live", "ranking")
            for name, data in sets.items()
        }
        _print("NDCG@10 without a signal", figures)


def _print(title: str, figures: Mapping[str, Mapping[str, float]]) -> None:
    columns = list(dict.fromkeys(name for row in figures.values() for name in row))
    rows = [
        [label, *(f"{row[name]:.4f}" if name in row else "–" for name in columns)]
        for label, row in figures.items()
    ]
    print_table(title, ["", *columns], rows)


main()
