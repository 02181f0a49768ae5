"""Fits the picking head: confidence-weighted ALS over who touched what.

It minimises  Σ_all (x·y)² + Σ_touched |w| (sign(w) − x·y)² + λ (Σ|x|² + Σ|y|²),  where w is the
confidence times the user's affinity for the item.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.linalg

from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.implicit_als_solve import solve_als
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.numeric.arrays import Floats, frozen
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.partitioned import Partitioned, joined
from foldin.trainer.data.sweep import entries_of, sweep
from foldin.trainer.models.blocks import Block, Matrix, Route, by_code, item_blocks, user_blocks
from foldin.trainer.models.interactions import InteractionMatrix

_SWEEPS = 8
_STEPS = 3
_RIDGE = 0.5


class _Factors(NamedTuple):
    """Of one block's rows."""

    table: Floats
    route: Route


def fit_als(
    picks: InteractionMatrix, settings: TrainingSettings
) -> tuple[ImplicitAls, Partitioned[Floats]]:
    """The head, and the users' vectors."""
    popularity, confidence = picks.popularity, np.float32(settings.confidence)
    # Near full rank the head would only learn to give a history back.
    size = min(settings.picking_factors, max(int(np.count_nonzero(popularity)) // 4, 2))
    ridge = _RIDGE * confidence * np.sqrt(popularity.sum(dtype=float) / picks.user_count)
    matrix = picks.parts.map(lambda p: Matrix(p.offsets, p.items, (confidence * p.affinity,)))
    by_user = user_blocks(matrix, len(popularity)).kept()
    by_item = item_blocks(matrix, len(popularity)).kept()

    users = by_user.map(partial(_zeros, size=size))
    items = by_item.map(partial(_random, shape=(len(popularity), size), seed=settings.seed)).kept()
    for _ in range(_SWEEPS):
        users = _solve_side(by_user, users, items, ridge)
        items = _solve_side(by_item, items, users, ridge)

    # The head works where the items are white. There, users and items are x·L and y·L⁻ᵀ.
    whiten, root = _whitening(items, ridge)
    item_factors = ItemVectors.of(by_code(items.map(lambda own: own.table @ whiten).gather()))
    user_whitening = whiten.T @ _whitening(users, ridge)[0]
    head = ImplicitAls(item_factors, user_whitening, settings.confidence)
    return head, users.map(lambda factors: factors.table @ root)


def _zeros(users: Block, size: int) -> _Factors:
    return _Factors(np.zeros((len(users.offsets) - 1, size), np.float32), users.route)


def _random(items: Block, shape: tuple[int, int], seed: int) -> _Factors:
    table = np.random.default_rng(seed).standard_normal(shape, np.float32)[items.codes] * 0.1
    table[np.diff(items.offsets) == 0] = 0
    return _Factors(table, items.route)


def _solve_side(
    blocks: Partitioned[Block],
    own: Partitioned[_Factors],
    other: Partitioned[_Factors],
    ridge: float,
) -> Partitioned[_Factors]:
    whiten, root = _whitening(other, ridge)
    received = other.map(lambda factors: factors.route.send_rows(factors.table @ whiten)).exchange()
    return blocks.map(partial(_solve_block, whiten=whiten, root=root), own, received).kept()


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
    return _Factors(table, block.route)


def _whitening(side: Partitioned[_Factors], ridge: float) -> tuple[Floats, Floats]:
    """L⁻ᵀ and L, where LLᵀ = YᵀY + λI."""
    gram = np.sum(side.map(lambda factors: factors.table.T @ factors.table).gather(), axis=0)
    identity = np.eye(len(gram))
    root = np.linalg.cholesky(gram + ridge * identity)
    inverse = scipy.linalg.solve_triangular(root, identity, lower=True)
    return inverse.T.astype(np.float32), root.astype(np.float32)
