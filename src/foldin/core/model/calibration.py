"""A learned quadratic correction of BiasSVD's predictions, for how people use a rating scale.

Somebody who gives only 7s and 8s spreads items less than somebody who uses 1 to 10, and nobody can
go above the top mark.
"""

import numpy as np

from foldin.core.numeric.arrays import Floats, frozen
from foldin.core.numeric.kernel import kernel

TERMS = 8
UNCALIBRATED = frozen(np.zeros(TERMS, np.float32))
_USUAL_SPREAD = 0.85
_PRIOR_RATINGS = 3


@kernel
def calibration_terms(preference: Floats, bias: float, spread: float) -> Floats:
    """The correction's inputs, a row for each item.

    `preference` is p·q + slope b_item. `bias` and `spread` are the user's.
    """
    terms = np.empty((len(preference), TERMS), np.float32)
    for row, a in enumerate(preference):
        line, square = terms[row], min(a * a, 4)
        line[0], line[1], line[2], line[3] = 1, a, bias, spread
        line[4], line[5], line[6], line[7] = a * bias, a * spread, bias * spread, square
    return terms


@kernel
def calibrated(linear: Floats, terms: Floats, weights: Floats) -> Floats:
    """linear + terms · weights."""
    out = linear.copy()
    for row in range(len(out)):
        for term in range(TERMS):
            out[row] += terms[row, term] * weights[term]
    return out


@kernel
def spread_of(ratings: Floats) -> float:
    """How far the deviation of a user's standardised ratings exceeds the usual one, shrunk."""
    n = len(ratings)
    if n < 2:
        return 0.0
    squares = n * ratings.var() + _PRIOR_RATINGS * _USUAL_SPREAD**2
    return float(np.sqrt(squares / (n - 1 + _PRIOR_RATINGS)) - _USUAL_SPREAD)
