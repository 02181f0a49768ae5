"""Linear maps from attributes to factors, which give new items and users a place to start."""

import math
from functools import partial

import numpy as np
import scipy.sparse

from foldin.core.model.content import Content
from foldin.core.model.tokens import TOKENS, UNIFORM_IDF, TokenMap, tokenise, weighted
from foldin.core.numeric.arrays import Array, Floats, joined
from foldin.core.numeric.linalg import unit
from foldin.core.numeric.parallel import on_all_cores
from foldin.core.numeric.rows import Rows, joined_rows
from foldin.trainer.data.dataset import UserHistories
from foldin.trainer.data.partitioned import LocalPartitioned, Partitioned, sampled
from foldin.trainer.models.interactions import Interactions
from foldin.trainer.models.svd import singular_vectors

_TOPICS = 32
_MAX_TOKENS = 20_000  # in a map
_MAX_TERMS = 2_000_000  # to learn a map from
_FULL_WEIGHT_FROM = 10  # interactions; a vector with fewer weighs less in the regression
_RIDGE = 1.0
_STEPS = 25
_COLUMNS = 16  # of a map, that one core solves at a time
_PRIOR_STRENGTH = 3  # interactions: attributes, or a tag, weigh about as much as this many


def topics_of(content: Content, item_count: int, seed: int) -> Floats:
    """Dense features of each item, by an SVD of the terms. BiasSVD's item prior uses them."""
    if content.is_empty:
        return np.zeros((item_count, 0), np.float32)
    tokens, matrix = _common_tokens(content.trained)
    if not len(tokens):
        return np.zeros((item_count, 0), np.float32)
    found = singular_vectors(LocalPartitioned([matrix]), len(tokens), _TOPICS, seed)
    return np.asarray(matrix @ found.to_left[:, :_TOPICS])


def fit_user_map(
    users: Partitioned[UserHistories],
    interactions: Partitioned[Interactions],
    vectors: Partitioned[Floats],
    seed: int,
) -> TokenMap | None:
    """Map users' attributes to their ALS factors. None where no user has attributes."""
    size = users.sample_size

    def examples(
        part: UserHistories, rows: Interactions, factors: Floats
    ) -> tuple[Rows, Floats, Array] | None:
        if not any(part.user_attributes):
            return None
        counts = np.diff(rows.offsets)
        chosen = sampled(counts, size, seed)
        terms = weighted(tokenise(part.only(chosen).user_attributes), UNIFORM_IDF)
        return terms, factors[chosen], counts[chosen]

    found = [each for each in users.map(examples, interactions, vectors).collect() if each]
    if not found:
        return None
    terms, factors, counts = zip(*found, strict=True)
    return fit_direction_map(joined_rows(terms), joined(factors), joined(counts))


def fit_direction_map(terms: Rows, vectors: Floats, counts: Array) -> TokenMap | None:
    """Map terms to the direction of the vectors, at the length of one with few interactions.

    A vector's own length mostly tells how many interactions it has.
    """
    mapping = fit_ridge_map(terms, unit(vectors), counts)
    if mapping is None:
        return None
    known = np.flatnonzero(counts)
    nearest = known[
        np.argsort(np.abs(np.log(counts[known] / _PRIOR_STRENGTH)), kind="stable")[:200]
    ]
    lengths = np.linalg.norm(vectors[nearest], axis=1) * np.sqrt(_PRIOR_STRENGTH / counts[nearest])
    return TokenMap(mapping.tokens, mapping.vectors * np.float32(np.median(lengths)))


def fit_tag_map(
    terms: Rows, factors: Floats, popularity: Floats, confidence: float
) -> TokenMap | None:
    """Map each token to the popularity-weighted mean factors of the items that have it."""
    tokens, matrix = _common_tokens(terms)
    if not len(tokens):
        return None
    counts = (matrix != 0).T * popularity
    centres = counts @ factors / (counts.sum(axis=1)[:, None] + 1)
    return TokenMap(tokens, (_PRIOR_STRENGTH * confidence * centres).astype(np.float32))


def fit_ridge_map(terms: Rows, targets: Floats, counts: Array) -> TokenMap | None:
    """Map terms to targets by ridge regression, on the rows with the most interactions."""
    rows = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    rows = rows[np.cumsum(terms.lengths[rows]) <= _MAX_TERMS]
    tokens, matrix = _common_tokens(terms.take(rows))
    if not len(tokens):
        return None
    weights = np.minimum(counts[rows] / _FULL_WEIGHT_FROM, 1).astype(np.float32)
    transposed = (matrix.T * weights).tocsr()
    solve = partial(_conjugate_gradients, matrix, transposed)
    groups = np.array_split(
        transposed @ targets[rows], math.ceil(targets.shape[1] / _COLUMNS), axis=1
    )
    return TokenMap(tokens, np.hstack(on_all_cores(solve, groups)))


def _conjugate_gradients(
    matrix: scipy.sparse.csr_array, transposed: scipy.sparse.csr_array, right: Floats
) -> Floats:
    """Solve (transposed · matrix + λI) weights = right, for each column apart."""
    weights, residual = np.zeros(right.shape, np.float32), right.copy()
    direction, error = residual.copy(), np.square(residual).sum(axis=0) + 1e-20
    for _ in range(_STEPS):
        product = transposed @ (matrix @ direction) + _RIDGE * direction
        step_size = error / ((direction * product).sum(axis=0) + 1e-20)
        weights += step_size * direction
        residual -= step_size * product
        previous, error = error, np.square(residual).sum(axis=0) + 1e-20
        direction = residual + error / previous * direction
    return weights


def _common_tokens(terms: Rows) -> tuple[Array, scipy.sparse.csr_array]:
    """The tokens that rows share, sorted, and a matrix with a column for each."""
    counts = np.bincount(terms.entries["token"], minlength=TOKENS)
    common = np.sort(np.argsort(-counts, kind="stable")[:_MAX_TOKENS])
    tokens = common[counts[common] > 1].astype(np.int32)
    return tokens, term_matrix(terms)[:, tokens]


def term_matrix(terms: Rows) -> scipy.sparse.csr_array:
    parts = terms.entries["weight"].copy(), terms.entries["token"].copy(), terms.offsets
    return scipy.sparse.csr_array(parts, shape=(len(terms), TOKENS))
