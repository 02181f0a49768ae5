"""Peers that predict ratings."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.sparse import identity
from sklearn.preprocessing import OneHotEncoder
lazy from myfm import MyFMRegressor, RelationBlock
lazy from surprise import SVD, Dataset, Reader

from benchmarks.score import Row


class RatingPeer:
    def recommend(self, user_id: str) -> list[str]:
        raise NotImplementedError("a rating peer makes no lists")

    def observe(self, row: Row) -> None:
        raise NotImplementedError("a rating peer learns only by training again")


@dataclass
class SurpriseSvd(RatingPeer):
    """Surprise's SVD, with its defaults.

    They suit five stars. `rescaled` divides the ratings by their standard deviation, so that one
    grid suits every scale.
    """

    factors: int = 100
    epochs: int = 20
    learning_rate: float = 0.005
    regularization: float = 0.02
    initial_spread: float = 0.1
    rescaled: bool = False

    def fit(self, rows: list[Row]) -> None:

        ratings = np.array([row.rating for row in rows])
        self.unit = float(ratings.std()) if self.rescaled else 1.0
        ratings /= self.unit
        dataset = Dataset(Reader(rating_scale=(ratings.min(), ratings.max())))
        lines = [
            (row.user_id, row.item_id, rating, None)
            for row, rating in zip(rows, ratings.tolist(), strict=True)
        ]
        self.model = SVD(
            n_factors=self.factors,
            n_epochs=self.epochs,
            lr_all=self.learning_rate,
            reg_all=self.regularization,
            init_std_dev=self.initial_spread,
            random_state=0,
        ).fit(dataset.construct_trainset(lines))

    def predict(self, rows: list[Row]) -> list[float]:
        return [self.model.predict(row.user_id, row.item_id).est * self.unit for row in rows]


@dataclass
class MyFm(RatingPeer):
    """myFM's Bayesian factorisation on user and item ids. Gibbs sampling learns its priors."""

    factors: int = 10
    samples: int = 200

    def fit(self, rows: list[Row]) -> None:

        # Sorted rows and relation blocks give the same samples as one matrix, in half the time.
        rows = sorted(rows, key=lambda row: (row.user_id, row.item_id))
        ratings = np.array([row.rating for row in rows])
        self.scale = ratings.min(), ratings.max()
        self.encoder = OneHotEncoder(handle_unknown="ignore").fit(_ids(rows))
        sides = [np.unique(ids, return_inverse=True) for ids in zip(*_ids(rows), strict=True)]
        blocks = [RelationBlock(codes, identity(len(ids), format="csr")) for ids, codes in sides]
        start = time.perf_counter()
        self.model = MyFMRegressor(self.factors, random_seed=0).fit(
            None,
            ratings,
            X_rel=blocks,
            n_iter=self.samples,
            group_shapes=[len(ids) for ids, _ in sides],
        )
        self.sampling_seconds = time.perf_counter() - start

    def predict(self, rows: list[Row]) -> list[float]:
        return list(self.model.predict(self.encoder.transform(_ids(rows))).clip(*self.scale))


def _ids(rows: list[Row]) -> list[tuple[str, str]]:
    return [(row.user_id, row.item_id) for row in rows]
