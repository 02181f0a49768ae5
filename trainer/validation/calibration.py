"""Fits BiasSVD's calibration to its errors on held-out ratings."""

import numpy as np

from foldin.core.model.bias_svd import Scale
from foldin.core.model.calibration import TERMS
from foldin.core.numeric.arrays import Floats
from foldin.trainer.validation.replay import Rated, case_weights

_RIDGE = 80


def fit_calibration(scale: Scale, cases: list[Rated]) -> Floats:
    """Ridge regression of the errors on the calibration's terms."""
    gram, moment = _RIDGE * np.eye(TERMS), np.zeros(TERMS)
    for case, weight in zip(cases, case_weights(cases), strict=True):
        linear, terms = case.raw
        gram += weight * terms.T @ terms
        moment += weight * (scale.standardise(case.ratings) - linear) @ terms
    return np.linalg.solve(gram, moment).astype(np.float32)
