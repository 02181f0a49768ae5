"""The ranker's training data."""

from typing import NamedTuple

from foldin.core.numeric.arrays import Floats, Mask

K = 10
"""The length of the lists that the ranker is fitted and measured for."""


class Example(NamedTuple):
    """One list's candidates, with their features and labels."""

    user: int
    features: Floats
    """A row for each candidate, and a column for each feature."""
    chosen: Mask
    """Whether the user went on to like each candidate."""
    seen: Mask
    unseen_liked: int
    """How many unseen items the user went on to like, among the candidates or not."""
    popular_ndcg: float
    """What the most popular items would have scored."""


class ExampleGroup(NamedTuple):
    """The examples from one holdout slice, and their total weight in the loss."""

    weight: float
    examples: list[Example]
    is_typical: bool = True
