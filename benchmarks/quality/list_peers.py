"""Peers that make lists. Each sees an event at once, and none trains again during a replay.

A user of whom a model knows nothing gets the most popular items, as a careful team would arrange.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
lazy from implicit.cpu.als import AlternatingLeastSquares
lazy from threadpoolctl import threadpool_limits

from benchmarks.score import K, Row, liked_test
from foldin.core.numeric.arrays import Floats

EASE_ITEMS = 4_000


@dataclass
class Popularity:
    """The items picked most. Every row is a pick, or with `liked_only` every liked row."""

    liked_only: bool = False

    def fit(self, rows: list[Row]) -> None:
        self.liked = liked_test(rows)
        self.items: list[str] = []
        self.codes: dict[str, int] = {}
        self.counts: Floats = np.zeros(0, np.float32)
        self.seen: dict[str, set[str]] = defaultdict(set)
        self.positives: dict[str, list[int]] = defaultdict(list)
        for row in rows:
            self.observe(row)

    def observe(self, row: Row) -> None:
        self.seen[row.user_id].add(row.item_id)
        if self.liked_only and not self.liked(row):
            return
        if row.item_id not in self.codes:
            self.codes[row.item_id] = len(self.items)
            self.items.append(row.item_id)
            self.counts = np.append(self.counts, np.float32(0))
        self.counts[self.codes[row.item_id]] += 1
        self.positives[row.user_id].append(self.codes[row.item_id])

    def recommend(self, user_id: str) -> list[str]:
        scores, seen = self.scores(self.positives.get(user_id, [])), self.seen[user_id]
        enough = min(K + len(seen), len(scores))
        best = np.argpartition(-scores, enough - 1)[:enough]
        items = (self.items[code] for code in best[np.argsort(-scores[best], kind="stable")])
        return [item for item in items if item not in seen][:K]

    def predict(self, rows: list[Row]) -> list[float]:
        raise NotImplementedError("a list peer predicts no ratings")

    def scores(self, positives: list[int]) -> Floats:
        return self.counts


@dataclass
class ImplicitAls(Popularity):
    """implicit's ALS, with its defaults. The user's factors are solved anew for each list."""

    factors: int = 100
    regularization: float = 0.01
    alpha: float = 1.0

    def fit(self, rows: list[Row]) -> None:

        super().fit(rows)
        self.width = len(self.items)
        with threadpool_limits(1, "blas"):  # as implicit advises: it has threads of its own
            self.model = AlternatingLeastSquares(
                self.factors, self.regularization, self.alpha, random_state=0
            )
            self.model.fit(_matrix(list(self.positives.values()), self.width), show_progress=False)

    def scores(self, positives: list[int]) -> Floats:
        known = [code for code in positives if code < self.width]
        if not known:
            return self.counts
        user = self.model.recalculate_user(0, _matrix([known], self.width))
        scores: Floats = self.model.item_factors @ user
        return scores


@dataclass
class Ease(Popularity):
    """Steck's EASE: with P = (XᵀX + λI)⁻¹, item i gives item j the weight −P[i, j] / P[j, j].

    The inverse is dense, so it covers the EASE_ITEMS most popular items.
    """

    regularization: float = 500.0

    def fit(self, rows: list[Row]) -> None:
        super().fit(rows)
        self.kept = np.argsort(-self.counts, kind="stable")[:EASE_ITEMS]
        self.places = {int(code): place for place, code in enumerate(self.kept)}
        positives = _matrix(list(self.positives.values()), len(self.items))[:, self.kept]
        gram = (positives.T @ positives).toarray()
        gram[np.diag_indices_from(gram)] += self.regularization
        inverse = linalg.inv(gram, overwrite_a=True)
        self.weights = np.ascontiguousarray(inverse / -np.diag(inverse))
        np.fill_diagonal(self.weights, 0)

    def scores(self, positives: list[int]) -> Floats:
        known = [self.places[code] for code in positives if code in self.places]
        if not known:
            return self.counts
        scores = np.full_like(self.counts, -np.inf)
        scores[self.kept] = _matrix([known], len(self.kept)) @ self.weights
        return scores


def _matrix(histories: list[list[int]], width: int) -> sparse.csr_matrix:
    columns = np.concatenate(histories)
    starts = np.cumsum([0, *map(len, histories)])
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_matrix((ones, columns, starts), (len(histories), width))
