"""The rating baseline: the mean, plus a bias for the user and one for the item."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.numeric.arrays import Array, Codes
from foldin.trainer.data.dataset import Dataset

_USER_SHRINK, _ITEM_SHRINK = 5, 5  # in ratings
_ROUNDS = 5


class BiasOnly:
    def __init__(self, dataset: Dataset, scale: Scale) -> None:
        ratings, self._scale = dataset.ratings, scale
        users, items = ratings.owners(), ratings.entries["item"].copy()
        values, size = scale.standardise(ratings.entries["value"]), len(dataset.catalogue)
        item_counts = np.bincount(items, minlength=size) + _ITEM_SHRINK
        user_counts, user_bias = ratings.lengths + _USER_SHRINK, np.zeros(len(ratings))
        for _ in range(_ROUNDS):
            self._bias = np.bincount(items, values - user_bias[users], size) / item_counts
            user_bias = np.bincount(users, values - self._bias[items], len(ratings)) / user_counts

    def predict(self, ratings: Array, items: Codes) -> Array:
        """Predict from a user's ratings so far, so that it follows new ratings as foldin does."""
        surprise = self._scale.standardise(ratings["value"]) - self._bias[ratings["item"]]
        user_bias = surprise.sum() / (len(ratings) + _USER_SHRINK)
        return self._scale.restore(user_bias + self._bias[items])
