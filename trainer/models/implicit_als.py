"""Fits implicit ALS (Hu, Koren and Volinsky, 2008), with signed confidences. It minimises

    Σ_all (x·y)² + Σ_observed |w| (sign(w) − x·y)² + λ (Σ|x|² + Σ|y|²)

where w is the confidence times the user's affinity for the item.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.linalg

from foldin.core.model.implicit_als import UNTRAINED_ALS, ImplicitAls
from foldin.core.model.implicit_als_solve import solve_als
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Floats, frozen, joined
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.partitioned import Partitioned
from foldin.trainer.data.sweep import entries_of, sweep
from foldin.trainer.models.attribute_maps import (
    fit_direction_map,
    fit_tag_map,
    fit_user_map,
    term_matrix,
)
from foldin.trainer.models.blocks import Block, Matrix, Routing, by_code, item_blocks, user_blocks
from foldin.trainer.models.interactions import InteractionMatrix
from foldin.trainer.models.training import Training

_SWEEPS = 8
_STEPS = 3
_RIDGE = 0.5


class _Factors(NamedTuple):
    """The factors of one block's rows."""

    table: Floats
    routing: Routing


def fit(training: Training) -> ImplicitAls:
    """Fit the factors, and then the maps from attributes to them."""
    interactions, terms = training.interactions, training.content.trained
    popularity, settings = interactions.popularity, training.settings
    if not popularity.any():
        return UNTRAINED_ALS
    als, users = fit_factors(interactions, settings)
    partitions = training.dataset.partitions
    user_map = fit_user_map(partitions, interactions.partitions, users, settings.seed)
    factors, item_map, tag_map = als.item_factors.trained[:-1], None, None
    if not training.content.is_empty:
        item_map = fit_direction_map(terms, factors, popularity)
        tag_map = fit_tag_map(terms, factors, popularity, als.confidence)
    if item_map:  # moves each item towards its attributes, which matters for rare ones
        factors = factors + term_matrix(terms)[:, item_map.tokens] @ item_map.vectors
        als = replace(als, item_factors=ItemVectors.of(factors))
    indexed = als.item_factors.indexed()
    return replace(als, item_factors=indexed, item_map=item_map, user_map=user_map, tag_map=tag_map)


def fit_factors(
    interactions: InteractionMatrix, settings: TrainingSettings
) -> tuple[ImplicitAls, Partitioned[Floats]]:
    """Alternate between the two sides. Returns the component, without maps, and user factors."""
    popularity, confidence = interactions.popularity, np.float32(settings.confidence)
    # Near full rank, the factors would only reproduce each history.
    size = min(settings.picking_factors, max(int(np.count_nonzero(popularity)) // 4, 2))
    ridge = _RIDGE * confidence * np.sqrt(popularity.sum(dtype=float) / interactions.user_count)
    matrix = interactions.partitions.map(
        lambda p: Matrix(p.offsets, p.items, (confidence * p.affinity,))
    )
    user_side = user_blocks(matrix).cached()
    item_side = item_blocks(matrix, len(popularity)).cached()

    users = user_side.map(partial(_zeros, size=size))
    items = item_side.map(
        partial(_random, shape=(len(popularity), size), seed=settings.seed)
    ).cached()
    for _ in range(_SWEEPS):
        users = _solve_side(user_side, users, items, ridge)
        items = _solve_side(item_side, items, users, ridge)

    # Fold-in needs whitened items. In those coordinates, users are x·L and items y·L⁻ᵀ.
    whiten, root = _whitening(items, ridge)
    item_factors = ItemVectors.of(by_code(items.map(lambda own: own.table @ whiten).collect()))
    user_whitening = whiten.T @ _whitening(users, ridge)[0]
    als = ImplicitAls(item_factors, user_whitening, settings.confidence)
    return als, users.map(lambda factors: factors.table @ root)


def _zeros(users: Block, size: int) -> _Factors:
    return _Factors(np.zeros((len(users.offsets) - 1, size), np.float32), users.routing)


def _random(items: Block, shape: tuple[int, int], seed: int) -> _Factors:
    table = np.random.default_rng(seed).standard_normal(shape, np.float32)[items.codes] * 0.1
    table[np.diff(items.offsets) == 0] = 0
    return _Factors(table, items.routing)


def _solve_side(
    blocks: Partitioned[Block],
    own: Partitioned[_Factors],
    other: Partitioned[_Factors],
    ridge: float,
) -> Partitioned[_Factors]:
    """Update one side's factors by a few conjugate-gradient steps, with the other side's fixed."""
    whiten, root = _whitening(other, ridge)
    received = other.map(
        lambda factors: factors.routing.split_rows(factors.table @ whiten)
    ).shuffle()
    return blocks.map(partial(_solve_block, whiten=whiten, root=root), own, received).cached()


def _solve_block(
    block: Block, own: _Factors, other: list[Floats], whiten: Floats, root: Floats
) -> _Factors:
    (weights,), whitened, table = block.columns, frozen(joined(other)), np.empty_like(own.table)

    def solve(rows: slice) -> None:
        offsets, entries = entries_of(block.offsets, rows)
        start = own.table[rows] @ root
        touched = offsets, block.others[entries], weights[entries]
        solved = solve_als(*touched, whitened, np.zeros_like(start), start, _STEPS)
        table[rows] = solved @ whiten.T

    sweep(block.offsets, solve)
    return _Factors(table, block.routing)


def _whitening(side: Partitioned[_Factors], ridge: float) -> tuple[Floats, Floats]:
    """L⁻ᵀ and L, where LLᵀ = YᵀY + λI."""
    gram = np.sum(side.map(lambda factors: factors.table.T @ factors.table).collect(), axis=0)
    identity = np.eye(len(gram))
    root = np.linalg.cholesky(gram + ridge * identity)
    inverse = scipy.linalg.solve_triangular(root, identity, lower=True)
    return inverse.T.astype(np.float32), root.astype(np.float32)
