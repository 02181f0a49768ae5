"""Implicit ALS (Hu, Koren and Volinsky, 2008): how likely a user is to interact with an item."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldin.core.model.component import Component, NewItems, UserBatch
from foldin.core.model.implicit_als_solve import EXACT, solve_als
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.tokens import UNIFORM_IDF, TokenMap, tokenise, weighted
from foldin.core.numeric.arrays import Codes, Floats, Longs, frozen


@dataclass(frozen=True, eq=False)
class ImplicitAls(Component):
    """The item factors, and maps from attributes to factors.

    A user's vector has two halves: the factors for their whole history, and for its recent part.
    A map is None where training had too few attributes to learn it.
    """

    name = "implicit_als"

    item_factors: ItemVectors
    """Whitened, as `solve_als` needs them."""
    user_whitening: Floats
    """Whitens users' factors in turn, for solving an item's."""
    confidence: float
    item_map: TokenMap | None = None
    """From an item's terms to the factors that it starts from."""
    user_map: TokenMap | None = None
    """From a user's terms to the mean of their prior."""
    tag_map: TokenMap | None = None
    """From sign-up tags to a shift of that mean."""

    @property
    def size(self) -> int:
        return self.item_factors.size

    @property
    def user_width(self) -> int:
        return 2 * self.size

    def fold_in(self, users: UserBatch) -> Floats:
        offsets, prior = users.interests.offsets, self._prior(users)
        whole = self.solve_users(offsets, users.items, users.affinity, prior)
        recent = self.solve_users(offsets, users.items, users.recency[0], prior)
        return np.concatenate([whole, recent], axis=1)

    def with_new_items(self, items: NewItems) -> Self:
        """Solve for the users from their other items, and then for the items from those users."""
        no_prior = np.zeros((len(items.contexts), self.size), np.float32)
        users = self.solve_users(
            items.contexts.offsets, items.context_items, items.context_affinity, no_prior
        )
        factors = self.solve_items(items.ratings.offsets, users, items.affinity)
        if self.item_map:
            factors += self.item_map.apply(items.terms)
        return replace(self, item_factors=self.item_factors.with_new(items.codes, factors))

    def solve_users(self, offsets: Longs, items: Codes, affinity: Floats, prior: Floats) -> Floats:
        """The factors of each row of items, with the item factors fixed."""
        table, rows = self.item_factors.locate(items)
        weights = np.float32(self.confidence) * affinity
        return solve_als(offsets, rows, weights, table, prior, prior, EXACT)

    def solve_items(self, offsets: Longs, users: Floats, affinity: Floats) -> Floats:
        """The factors of each row of interactions. `users` has the user's factors for each."""
        rows, table = np.arange(len(users), dtype=np.int32), frozen(users @ self.user_whitening)
        weights = np.float32(self.confidence) * affinity
        zeros = np.zeros((len(offsets) - 1, self.size), np.float32)
        solved = solve_als(offsets, rows, weights, table, zeros, zeros, EXACT)
        return solved @ self.user_whitening.T

    def attributions(self, sources: Codes, affinity: Floats, targets: Floats) -> Floats:
        """Split a user's score for each target vector (a row) among their items (the columns).

        With Y the items' factors and W their weights, it is  t (I + Yᵀ|W|Y)⁻¹ YᵀW  for target t.
        """
        factors, weights = self.item_factors.take(sources), self.confidence * affinity
        system = np.eye(self.size, dtype=np.float32) + (factors.T * np.abs(weights)) @ factors
        return np.linalg.solve(system, targets.T).T @ factors.T * weights

    def _prior(self, users: UserBatch) -> Floats:
        if self.user_map and any(users.attributes):
            prior = self.user_map.apply(weighted(tokenise(users.attributes), UNIFORM_IDF))
        else:
            prior = np.zeros((len(users.attributes), self.size), np.float32)
        if self.tag_map and users.tags is not None:
            prior += self.tag_map.apply(users.tags)
        return prior


_ZERO = frozen(np.zeros((1, 1), np.float32))
UNTRAINED_ALS = ImplicitAls(ItemVectors(_ZERO), user_whitening=_ZERO, confidence=1.0)
"""It knows no item, and gives every user zeros."""
