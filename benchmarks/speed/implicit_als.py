"""foldin's implicit ALS beside `implicit`'s ALS, at 64 factors, on one objective.

Every rating is an entry of affinity 1, with foldin's default confidence w and ridge λ. foldin then
minimises Σ_all (x·y)² + Σ_observed w (1 − x·y)² + λ (Σ|x|² + Σ|y|²).  With t = w / (1 + w), that is
implicit's own objective, but for a constant and a factor, at confidence 1 + w and ridge λ / t, with
its scores multiplied by t. One function computes the loss of both.

foldin's time is its whole default fit. implicit's is a fit with the fewest iterations that reach
the same loss, with its conjugate-gradient solver. Both have every core and one BLAS thread.
"""

from statistics import median

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.rounds import alternating, median_ratio, seconds_of
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.numeric.arrays import Floats
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.partitioned import LocalPartitioned
from foldin.trainer.models.implicit_als import fit_factors
from foldin.trainer.models.interactions import InteractionMatrix, Interactions

SETTINGS = TrainingSettings.model_construct(picking_factors=64)
_W = SETTINGS.confidence
_T = _W / (1 + _W)
_MOST_ITERATIONS = 30
"""Twice implicit's default. If they are not enough, the ratio is a lower bound."""
_ENTRIES_PER_STEP = 20_000


def measure(plan: Plan, report: Report) -> None:
    size, (users, items, values) = plan.medium, plan.medium.load()
    matrix = csr_matrix((np.ones_like(values), (users, items)), shape=(size.users, size.items))
    confidences = matrix * np.float32(1 + _W)

    with threadpool_limits(1, "blas"):
        als, user_factors = _foldin(matrix)  # also compiles the kernels
        ridge = _ridge_of(als, user_factors)
        ours = loss(matrix, user_factors, _item_factors(als), ridge)

        def peer(iterations: int) -> AlternatingLeastSquares:
            return AlternatingLeastSquares(
                als.size, ridge / _T, iterations=iterations, random_state=0
            )

        stepping, losses = peer(1), list[float]()
        while len(losses) < _MOST_ITERATIONS and min(losses, default=np.inf) > ours:
            stepping.fit(confidences, show_progress=False)  # goes on from its last factors
            losses.append(loss(matrix, _T * stepping.user_factors, stepping.item_factors, ridge))
        rivals = {
            "foldin": lambda: seconds_of(lambda: _foldin(matrix)),
            "implicit": lambda: seconds_of(lambda: peer(len(losses)).fit(confidences, False)),
        }
        seconds = alternating(rivals, plan.fits)

    own, theirs = median(seconds["foldin"]), median(seconds["implicit"])
    rows = [
        ["foldin", f"{own:.2f}", f"{ours:.5f}"],
        [f"implicit, {len(losses)} iterations", f"{theirs:.2f}", f"{losses[-1]:.5f}"],
    ]
    report.table(f"ALS at {als.size} factors: {size}", ["solver", "seconds", "loss an entry"], rows)
    ratio = median_ratio(seconds["implicit"], seconds["foldin"])
    beside = f"{own:.1f} s", f"{'over ' * (losses[-1] > ours)}{theirs:.1f} s, implicit", ratio
    report.ahead("implicit ALS, time to the same loss", *beside, goal=2)


def loss(matrix: csr_matrix, users: Floats, items: Floats, ridge: float) -> float:
    """The loss per entry. Many pairs of factors give the same scores, and the shortest counts."""
    user_gram, item_gram = (x.T @ x for x in (users.astype(float), items.astype(float)))
    lengths = 2 * np.sqrt(np.abs(np.linalg.eigvals(user_gram @ item_gram))).sum()
    total, pairs = (user_gram * item_gram).sum() + ridge * lengths, matrix.tocoo()
    for start in range(0, matrix.nnz, _ENTRIES_PER_STEP):
        step = slice(start, start + _ENTRIES_PER_STEP)
        scores = np.vecdot(users[pairs.row[step]], items[pairs.col[step]])
        total += _W * np.square(1 - scores).sum(dtype=float)
    return float(total / matrix.nnz)


def _foldin(matrix: csr_matrix) -> tuple[ImplicitAls, Floats]:
    offsets, times = matrix.indptr.astype(np.int64), np.zeros(matrix.nnz, np.int64)
    parts = LocalPartitioned([Interactions(offsets, matrix.indices, matrix.data, times)])
    popularity = np.bincount(matrix.indices, minlength=matrix.shape[1]).astype(np.float32)
    als, users = fit_factors(InteractionMatrix(parts, matrix.shape[0], popularity), SETTINGS)
    return als, users.collect()[0]


def _item_factors(als: ImplicitAls) -> Floats:
    return als.item_factors.take(np.arange(len(als.item_factors), dtype=np.int32))


def _ridge_of(als: ImplicitAls, users: Floats) -> float:
    """The λ that the fit chose. With U the users' whitening, λ²I = ((UUᵀ)⁻¹ − XᵀX)(I − YᵀY)."""
    x, y, u = (each.astype(float) for each in (users, _item_factors(als), als.user_whitening))
    square = (np.linalg.inv(u @ u.T) - x.T @ x) @ (np.eye(als.size) - y.T @ y)
    return float(np.sqrt(np.median(np.diag(square))))
