"""Fits the picking head: confidence-weighted ALS over who touched what.

It minimises  Σ_all (x·y)² + Σ_touched |w| (sign(w) − x·y)² + λ (Σ|x|² + Σ|y|²),  where w is the
confidence times the user's affinity for the item.
"""

import numpy as np
import scipy.linalg

from core.arrays import Codes, Floats, Longs, frozen
from core.model.item_vectors import ItemVectors
from core.model.picking import PickingHead
from core.model.picking_solve import solve_picking
from core.settings import TrainingSettings
from trainer.fit.picks import Picks
from trainer.fit.sweep import entries_of, sweep

_SWEEPS = 8
_STEPS = 3
_RIDGE = 0.5


def fit_picking(picks: Picks, settings: TrainingSettings) -> tuple[PickingHead, Floats]:
    """The head, and the users' vectors."""
    # Near full rank the head would only learn to give a history back.
    size = min(settings.picking_factors, max(int(np.count_nonzero(picks.popularity)) // 4, 2))
    weights = np.float32(settings.confidence) * picks.affinity
    flipped = picks.by_item.entries
    user_side = picks.offsets, picks.items, weights
    item_side = picks.by_item.offsets, picks.users[flipped], weights[flipped]
    ridge = _RIDGE * settings.confidence * np.sqrt(len(weights) / max(picks.user_count, 1))

    random = np.random.default_rng(settings.seed)
    item_factors = random.standard_normal((picks.item_count, size), np.float32) * 0.1
    item_factors[picks.popularity == 0] = 0
    user_factors = np.zeros((picks.user_count, size), np.float32)
    for _ in range(_SWEEPS):
        user_factors = _solve_side(*user_side, user_factors, item_factors, ridge)
        item_factors = _solve_side(*item_side, item_factors, user_factors, ridge)

    # The head works where the items are white. There, users and items are x·L and y·L⁻ᵀ.
    whiten, root = _whitening(item_factors, ridge)
    user_whitening = whiten.T @ _whitening(user_factors, ridge)[0]
    head = PickingHead(ItemVectors.of(item_factors @ whiten), user_whitening, settings.confidence)
    return head, user_factors @ root


def _solve_side(
    offsets: Longs, others: Codes, weights: Floats, own: Floats, other: Floats, ridge: float
) -> Floats:
    whiten, root = _whitening(other, ridge)
    whitened = frozen(other @ whiten)

    def solve(rows: slice) -> Floats:
        part, entries = entries_of(offsets, rows)
        start = own[rows] @ root
        solved = solve_picking(
            part, others[entries], weights[entries], whitened, np.zeros_like(start), start, _STEPS
        )
        return solved @ whiten.T

    return np.vstack(sweep(offsets, solve))


def _whitening(factors: Floats, ridge: float) -> tuple[Floats, Floats]:
    """L⁻ᵀ and L, where LLᵀ = YᵀY + λI."""
    identity = np.eye(factors.shape[1])
    root = np.linalg.cholesky((factors.T @ factors) + ridge * identity)
    inverse = scipy.linalg.solve_triangular(root, identity, lower=True)
    return inverse.T.astype(np.float32), root.astype(np.float32)
