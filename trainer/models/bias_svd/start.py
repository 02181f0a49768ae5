"""The item vectors that BiasSVD's sweeps start from."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.arrays import Floats
from foldin.core.numeric.rows import Rows, joined_rows
from foldin.trainer.data.partitioned import sampled_rows
from foldin.trainer.models.bias_svd.sgd import fit_sgd
from foldin.trainer.models.bias_svd.spectral import spectral_start
from foldin.trainer.models.training import Training


def initial_item_means(training: Training, scale: Scale) -> Floats:
    """Each item's factors and bias: by SGD if the driver can hold all ratings, and else by SVD."""
    users, settings = training.dataset.partitions, training.settings
    item_count, size = len(training.dataset.catalogue), users.sample_size
    all_ratings = users.map(lambda part: part.ratings)

    def sample(rows: Rows) -> tuple[Rows, int]:
        return sampled_rows(rows, size, settings.seed), len(rows.entries)

    samples, counts = zip(*all_ratings.map(sample).collect(), strict=True)
    ratings = joined_rows(samples)
    if len(ratings.entries) < sum(counts):
        return spectral_start(all_ratings, scale, item_count, settings)
    items = ratings.entries["item"].copy()
    values = scale.standardise(ratings.entries["value"])
    fit = fit_sgd(ratings.owners(), items, values, (len(ratings), item_count), settings)
    training.curve = fit.curve
    factors = _on_principal_axes(fit.user_factors, fit.item_factors)
    return np.column_stack([factors, fit.item_bias])


def _on_principal_axes(users: Floats, items: Floats) -> Floats:
    """Rotate the item factors so that they are uncorrelated and give the same products.

    The priors treat factors as independent, and sweeps are slow to find that rotation themselves.
    """
    tiny = 1e-6 * np.eye(users.shape[1])
    user_root, item_root = (
        np.linalg.cholesky(x.T @ x + tiny) for x in (each.astype(float) for each in (users, items))
    )
    _, strengths, right = np.linalg.svd(user_root.T @ item_root)
    balance = (len(users) / len(items)) ** 0.25
    to_items = np.linalg.solve(item_root.T, right.T) * np.sqrt(strengths) / balance
    return items @ np.asarray(to_items, np.float32)
