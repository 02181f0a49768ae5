"""Finds the rows whose rating is only a placeholder for "not rated"."""

import numpy as np

from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Doubles, Mask
from foldin.io.numbers import parse_number

_USUAL_PLACEHOLDERS = (0, -1)


def find_unrated(ratings: Doubles, among: Mask, given: str | None, has_scale: bool) -> Mask:
    """The rows that hold the `--unrated` number. Raises if the flag is needed, and not given."""
    if given is None and not has_scale:
        _refuse_placeholder(ratings, among)
    if given is None or given == "none":
        return np.zeros(len(ratings), np.bool_)
    try:
        return among & np.equal(ratings, parse_number(given, "."))
    except InvalidInput:
        raise InvalidInput("--unrated must be a number, such as 0, or `none`") from None


def _refuse_placeholder(ratings: Doubles, among: Mask) -> None:
    """Raise if 0 or -1 is far below a scale of positive marks, or far commoner than the next."""
    if ratings.min(where=among, initial=np.inf) not in _USUAL_PLACEHOLDERS:
        return
    marks, counts = np.unique(ratings[among], return_counts=True)
    if len(marks) < 3 or marks[1] <= 0 or counts[0] <= counts.sum() / 50:
        return
    is_far_below = marks[1] - marks[0] > 2 * np.diff(marks[1:]).max()
    if is_far_below or (len(marks) > 3 and counts[0] > 2 * counts[1]):
        raise InvalidInput(
            f"{counts[0]:,} of {counts.sum():,} ratings are {marks[0]:g}, which may mean "
            f"not rated. --unrated {marks[0]:g} leaves those rows out; --unrated none keeps them"
        )
