"""Where the sweeps start: the ratings' scale, and a first vector for each item."""

from typing import NamedTuple

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.arrays import Array, Floats
from foldin.core.numeric.rows import Rows
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import Users
from foldin.trainer.data.partitioned import Partitioned, joined_rows, rows_at, sampled
from foldin.trainer.models.bias_svd.sgd import Epoch, fit_sgd
from foldin.trainer.models.bias_svd.spectral import spectral_start


class Start(NamedTuple):
    scale: Scale
    item_means: Floats
    curve: list[Epoch]


def find_start(
    users: Partitioned[Users], item_count: int, settings: TrainingSettings
) -> Start | None:
    """None where there are no ratings."""
    size, all_ratings = users.sample_size, users.map(lambda part: part.ratings)

    def sample(rows: Rows) -> tuple[Rows, int]:
        return rows_at(rows, sampled(rows.lengths, size, settings.seed)), len(rows.entries)

    samples, counts = zip(*all_ratings.map(sample).gather(), strict=True)
    ratings = joined_rows(samples)
    if not len(ratings.entries):
        return None
    scale = find_scale(ratings.entries["value"])
    if len(ratings.entries) < sum(counts):
        return Start(scale, spectral_start(all_ratings, scale, item_count, settings), [])

    items = ratings.entries["item"].copy()
    values = scale.standardise(ratings.entries["value"])
    fit = fit_sgd(ratings.owners(), items, values, (len(ratings), item_count), settings)
    factors = _on_principal_axes(fit.user_factors, fit.item_factors)
    return Start(scale, np.column_stack([factors, fit.item_bias]), fit.curve)


def find_scale(ratings: Array) -> Scale:
    """The range leaves out the few ratings that lie far outside all the others."""
    low, high = np.quantile(ratings, [0.01, 0.99], method="nearest")
    margin = 2 * (high - low) or max(abs(high), 1)
    usual = ratings[(ratings >= low - margin) & (ratings <= high + margin)]
    deviation = float(usual.std()) if usual.min() < usual.max() else 1.0
    return Scale(float(usual.mean()), deviation, float(usual.min()), float(usual.max()))


def _on_principal_axes(users: Floats, items: Floats) -> Floats:
    """The items, turned so that uncorrelated factors give the same products. The priors treat
    factors as independent, and sweeps are slow to find that rotation themselves."""
    tiny = 1e-6 * np.eye(users.shape[1])
    user_root, item_root = (
        np.linalg.cholesky(x.T @ x + tiny) for x in (each.astype(float) for each in (users, items))
    )
    _, strengths, right = np.linalg.svd(user_root.T @ item_root)
    balance = (len(users) / len(items)) ** 0.25
    to_items = np.linalg.solve(item_root.T, right.T) * np.sqrt(strengths) / balance
    return items @ np.asarray(to_items, np.float32)
