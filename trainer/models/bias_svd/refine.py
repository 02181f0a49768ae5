"""Variational Bayesian sweeps: they refine SGD's factors, and learn the priors and the noise."""

from functools import partial
from typing import NamedTuple

import numpy as np

from foldin.core.model.bias_svd_solve import Observed, OtherSide, Prior, solve_ratings, user_weights
from foldin.core.numeric.arrays import Doubles, Floats, Longs, frozen, joined
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned
from foldin.trainer.data.sweep import entries_of, sweep
from foldin.trainer.models.bias_svd.prior import LearnedPrior
from foldin.trainer.models.blocks import Block, Routing

_PRIOR_ROWS = 30_000  # are enough to learn a prior from
_FIRST_DRIFT_VARIANCE = 0.02
_NEGLIGIBLE_DRIFT_VARIANCE = 1e-3


class BlockPosterior(NamedTuple):
    """The current posterior of one block's rows."""

    means: Floats
    variances: Floats
    weights: Floats
    drift: Floats
    """The sum of the row's drifts at each of its ratings, in cell order."""


class _Rows(NamedTuple):
    block: Block
    """Its columns are the ratings and their times."""
    features: Floats
    sampled: Longs
    """The rows that the prior learns from."""


class _Solved(NamedTuple):
    posterior: BlockPosterior
    routing: Routing
    sampled: Longs
    totals: Doubles
    """Ratings and their expected squared error; then each drift's energy; then its freedom."""


_UNSOLVED: Partitioned[_Solved] = LocalPartitioned([])


class Side:
    """The users or the items: their ratings, block by block, and their prior."""

    def __init__(
        self,
        blocks: Partitioned[Block],
        features: Partitioned[Floats],
        size: int,
        drift_scales: Doubles,
    ) -> None:
        self._rows = blocks.map(
            partial(_with_sample, _PRIOR_ROWS // blocks.count), features
        ).cached()
        sample = self._rows.map(lambda rows: rows.features[rows.sampled]).collect()
        self.prior = LearnedPrior(joined(sample), size)
        self.drift_scales = drift_scales
        self.drift_variances = np.full(len(drift_scales), _FIRST_DRIFT_VARIANCE, np.float32)

    def start_from(self, means: Floats) -> None:
        """Set the means, with a row for each code, of the side that is held fixed first."""
        self._solved = self._rows.map(partial(_point_estimates, means=means)).cached()

    def solve(self, other: Side, noise: float) -> float:
        """Update every row and the prior. Returns the mean expected squared error."""
        prior = Prior(self.prior.precision, noise, self.drift_scales, self.drift_variances)
        solve = partial(_solve_block, prior_weights=self.prior.weights, prior=prior)
        self._solved = _UNSOLVED  # frees the old posterior before the new one is made
        self._solved = self._rows.map(solve, other._solved.map(_send).shuffle()).cached()

        means, variances, totals = zip(*self._solved.map(_report).collect(), strict=True)
        self.prior.update(joined(means), joined(variances))
        (count, error), energy, freedom = np.split(sum(totals), [2, 2 + len(self.drift_scales)])
        learned = np.clip(self.drift_variances * energy / (freedom + 1e-9), 0, 1)
        self.drift_variances = learned.astype(np.float32)
        self.drift_variances[learned < _NEGLIGIBLE_DRIFT_VARIANCE] = 0
        return float(error / count)

    def blocks(self) -> Partitioned[tuple[Block, BlockPosterior]]:
        return self._rows.map(lambda rows, solved: (rows.block, solved.posterior), self._solved)


def _with_sample(size: int, block: Block, features: Floats) -> _Rows:
    rated = np.flatnonzero(np.diff(block.offsets))
    return _Rows(block, features, rated[:: len(rated) // size + 1].copy())


def _point_estimates(rows: _Rows, means: Floats) -> _Solved:
    own, drift = means[rows.block.codes], np.zeros(len(rows.block.others), np.float32)
    posterior = BlockPosterior(own, np.zeros_like(own), np.ones(len(own), np.float32), drift)
    return _Solved(posterior, rows.block.routing, rows.sampled, np.zeros(0))


def _send(solved: _Solved) -> list[BlockPosterior]:
    """What each block of the other side needs of this one."""
    *tables, drift = solved.posterior
    messages = *map(solved.routing.split_rows, tables), solved.routing.split_entries(drift)
    return list(map(BlockPosterior, *messages, strict=True))


def _report(solved: _Solved) -> tuple[Floats, Floats, Doubles]:
    posterior, rows = solved.posterior, solved.sampled
    return posterior.means[rows], posterior.variances[rows], solved.totals


def _solve_block(
    own: _Rows, other: list[BlockPosterior], prior_weights: Floats, prior: Prior
) -> _Solved:
    block, (values, times) = own.block, own.block.columns
    *tables, drifts = zip(*other, strict=True)
    fixed = OtherSide(*(frozen(joined(each)) for each in tables))
    shape = len(own.features), len(prior.precision)
    if fixed.means.shape[1] < shape[1]:  # users differ in noise; items hardly do
        fixed = OtherSide(fixed.means, fixed.variances)
    prior = prior._replace(
        precision=frozen(prior.precision), drift_variances=frozen(prior.drift_variances)
    )
    other_drift = joined(drifts)
    out = BlockPosterior(
        *(np.empty(each, np.float32) for each in (shape, shape, shape[0], len(values)))
    )

    def solve(rows: slice) -> Doubles:
        offsets, entries = entries_of(block.offsets, rows)
        places = block.routing.positions_of(entries)
        left = values[entries] - other_drift[places]
        observed = Observed(offsets, block.others[entries], left, times[entries])
        solved = solve_ratings(observed, fixed, own.features[rows] @ prior_weights, prior)
        out.means[rows], out.variances[rows] = solved.means, solved.variances
        out.weights[rows] = user_weights(solved, offsets, prior.noise)
        out.drift[places] = solved.drift @ np.ones(len(prior.drift_scales), np.float32)
        sums = solved.squared_error, solved.drift_energy, solved.drift_freedom
        return np.hstack([len(left), *(each.sum(axis=0) for each in sums)], dtype=float)

    totals = sum(sweep(block.offsets, solve), np.zeros(2 + 2 * len(prior.drift_scales)))
    return _Solved(out, block.routing, own.sampled, totals)
