"""What every component of a model has in common.

A component is one way to recommend. It has three modules, all named by `Component.name`:

    foldin.core.model.NAME            its parameters and its fold-in: a subclass of `Component`
    foldin.core.ranking.signals.NAME  `SIGNAL`, which retrieves candidates and gives features
    foldin.trainer.models.NAME        `fit(training)`, which returns the component or None

Listing its class in `model.COMPONENTS` has it fitted, stored, folded in and ranked with.
"""

from typing import ClassVar, NamedTuple, Self

import numpy as np

from foldin.core.data.attributes import Attributes
from foldin.core.numeric.arrays import Codes, Floats
from foldin.core.numeric.rows import Rows


class UserBatch(NamedTuple):
    """The users to fold in, a row each."""

    histories: Rows
    interests: Rows
    items: Codes
    """The item of each interest."""
    affinity: Floats
    recency: Floats
    """The two rows of `recency_weighted` affinities."""
    attributes: list[Attributes]
    tags: Rows | None
    """The terms of each user's sign-up tags."""


class NewItems(NamedTuple):
    """The items to fold in, with their first positive interactions."""

    codes: Codes
    terms: Rows
    """Each item's attributes, as weighted terms."""
    ratings: Rows
    """For each item, the rating that came with each interaction, or NaN."""
    affinity: Floats
    """For each interaction."""
    contexts: Rows
    """For each interaction, its user's other latest items as rating records."""
    context_items: Codes
    context_affinity: Floats


class Component:
    """A subclass is a frozen dataclass of arrays, numbers and other such dataclasses."""

    name: ClassVar[str]

    @property
    def user_width(self) -> int:
        """How many numbers `fold_in` gives for each user. 0 where it needs no user vector."""
        return 0

    def fold_in(self, users: UserBatch) -> Floats:
        """Compute each user's vector from their history, with the items' parameters fixed."""
        return np.zeros((len(users.histories), 0), np.float32)

    def with_new_items(self, items: NewItems) -> Self:
        """A copy that also has parameters for items that training did not see."""
        return self
