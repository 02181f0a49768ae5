"""The figures of a peer over its grid, remembered between runs."""

import copy
import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.score import PROTOCOLS, Recommender, Row


class PeerFigures:
    """Figures on one data set. A peer's `repr` names its settings, and a digest names the data."""

    def __init__(self, rows: list[Row], cache: Path | None) -> None:
        self.rows = rows
        self.cache = cache
        self.digest = hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:12]
        self.known: dict[str, float] = (
            json.loads(cache.read_text()) if cache and cache.exists() else {}
        )

    def over(self, grid: Sequence[Recommender], protocol: str) -> Iterator[float]:
        for peer in grid:
            key = f"{self.digest} {protocol} {peer!r}"
            if key not in self.known:
                # A copy, so that the grid does not keep every fitted model in memory.
                self.known[key] = PROTOCOLS[protocol](self.rows, copy.copy(peer))
                if self.cache:
                    self.cache.write_text(json.dumps(self.known, indent=0))
            print(f"{self.known[key]:.4f} {protocol} {peer!r}", file=sys.stderr)
            yield self.known[key]
