"""Fits the rating head's calibration to its errors on ratings that it had not seen."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.model.calibration import TERMS
from foldin.core.numeric.arrays import Floats
from foldin.trainer.validation.replay import Rated

_RIDGE = 80
_VOICE = 100
"""No case outweighs this many ratings."""


def fit_calibration(scale: Scale, cases: list[Rated]) -> Floats:
    gram, pull = _RIDGE * np.eye(TERMS), np.zeros(TERMS)
    for ratings, (linear, terms), _, _ in cases:
        weight = min(1, _VOICE / len(ratings))
        gram += weight * terms.T @ terms
        pull += weight * (scale.standardise(ratings) - linear) @ terms
    return np.linalg.solve(gram, pull).astype(np.float32)
