"""Score foldin, with its default settings, beside its peers on public data sets.

`python -m benchmarks.score` describes the protocols. "Tuned" is the best of a small grid, picked on
the test figure itself, which favours the peer.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import score
from benchmarks.quality import datasets
from benchmarks.quality.figures import PeerFigures
from benchmarks.quality.grids import JESTER_PEERS, LIST_PEERS, RATING_PEERS
from benchmarks.table import print_table

RATING_PROTOCOLS = ("rating", "forecast")
LIST_PROTOCOLS = ("live", "ranking")
FILMS = ("ml-latest-small", "movietweetings")
# Jester has no times, and the shop has no ratings.
DATA_OF = {
    "rating": (*FILMS, "jester"),
    "forecast": FILMS,
    "live": (*FILMS, "online-retail"),
    "ranking": (*FILMS, "online-retail"),
}

Results = dict[tuple[str, str], dict[str, float]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a subfolder for each data set")
    parser.add_argument("--data", nargs="+", choices=datasets.SOURCES, default=datasets.SOURCES)
    parser.add_argument("--only", choices=["peers", "foldin"])
    parser.add_argument("--cache", type=Path, help="a file that keeps the figures of the peers")
    options = parser.parse_args()

    results: Results = {}
    for name in options.data:
        try:
            rows = datasets.read(options.folder, name)
        except datasets.MissingData as missing:
            print(f"Skipping {name}: {missing}", file=sys.stderr)
            continue
        print(f"{name}: {len(rows):,} rows", file=sys.stderr)
        peers = PeerFigures(rows, options.cache)
        for protocol in (protocol for protocol in DATA_OF if name in DATA_OF[protocol]):
            figures = results[protocol, name] = {}
            if options.only != "foldin":
                figures.update(_best_of_peers(peers, protocol, name))
            if options.only != "peers":
                with score.foldin() as product:
                    figures["foldin"] = score.PROTOCOLS[protocol](rows, product)
    if not results:
        raise SystemExit(f"There is no data set in {options.folder}.")
    _print("Rating error (RMSE, lower is better)", RATING_PROTOCOLS, results)
    _print("Lists (NDCG@10, higher is better)", LIST_PROTOCOLS, results)


def _best_of_peers(peers: PeerFigures, protocol: str, name: str) -> Iterator[tuple[str, float]]:
    if protocol in LIST_PROTOCOLS:
        return ((peer, max(peers.over(grid, protocol))) for peer, grid in LIST_PEERS.items())
    columns = JESTER_PEERS if name == "jester" else RATING_PEERS
    return ((peer, min(peers.over(grid, protocol))) for peer, grid in columns.items())


def _print(title: str, protocols: tuple[str, ...], results: Results) -> None:
    lines = [line for protocol in protocols for line in results if line[0] == protocol]
    if not lines:
        return
    columns = max((results[line] for line in lines), key=len)
    rows = [
        [*line, *(f"{results[line][c]:.4f}" if c in results[line] else "–" for c in columns)]
        for line in lines
    ]
    print_table(title, ["protocol", "data", *columns], rows)


main()
