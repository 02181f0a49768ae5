"""Fits the content head: linear maps from attributes to the vectors of the other heads."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.model.content import Content
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.model import Model
from foldin.core.model.profile import unit
from foldin.core.model.tokens import HASHED, TOKENS, UNIFORM_IDF, TokenMap, tokenise, weighted
from foldin.core.numeric.arrays import Array, Floats
from foldin.core.numeric.parallel import on_all_cores
from foldin.core.numeric.rows import Rows
from foldin.trainer.data.dataset import Users
from foldin.trainer.data.partitioned import (
    LocalPartitioned,
    Partitioned,
    joined,
    joined_rows,
    sampled,
)
from foldin.trainer.data.sweep import by_item
from foldin.trainer.models.bias_svd.embedding import singular_vectors
from foldin.trainer.models.interactions import Interactions

_TOPICS = 32
_MAX_TOKENS = 20_000  # in a map
_MAX_TERMS = 2_000_000  # to learn a map from
_TRUSTED_FROM = 10  # picks; a vector with fewer teaches less
_RIDGE = 1.0
_STEPS = 25
_COLUMNS = 16  # of a map, that one core solves at a time
_WORTH = 3  # picks: attributes, or a tag, weigh about as much as this many


def describe_items(catalogue: Catalogue) -> Content:
    """A head with the items' terms, and no maps yet."""
    described = catalogue.described()
    if not described.any():
        return Content(catalogue.version)
    items = catalogue.items
    terms = tokenise(items[code].attributes if has else {} for code, has in enumerate(described))
    counts = np.bincount(terms.entries["token"], minlength=HASHED)[:HASHED]
    idf = np.append(np.sqrt(np.log(1 + described.sum() / (counts + 1))), 1).astype(np.float32)
    terms = weighted(terms, idf)
    places = by_item(terms.entries["token"].astype(np.int32), TOKENS)
    by_token = Rows(places.offsets, terms.owners()[places.entries])
    return Content(catalogue.version, idf, terms, by_token)


def topics_of(content: Content, item_count: int, seed: int) -> Floats:
    """A few dense features of each item, for the rating head's prior."""
    if content.is_empty:
        return np.zeros((item_count, 0), np.float32)
    tokens, matrix = _common_tokens(content.trained)
    if not len(tokens):
        return np.zeros((item_count, 0), np.float32)
    found = singular_vectors(LocalPartitioned([matrix]), len(tokens), _TOPICS, seed)
    return np.asarray(matrix @ found.to_left[:, :_TOPICS])


def with_item_maps(model: Model) -> Model:
    """Also moves each item towards what its attributes suggest, which matters for rare ones."""
    content, popularity = model.content, model.popularity
    if content.is_empty:
        return model
    factors = model.als.item_factors.trained[:-1]
    to_picking = _fit_directions(content.trained, factors, popularity)
    to_rating = None
    if model.bias_svd:
        means = model.bias_svd.item_means
        to_rating = _ridge(content.trained, means.trained[:-1] - means.unknown, popularity)
    content = replace(
        content,
        to_picking=to_picking,
        to_rating=to_rating,
        from_tags=_tag_centres(content.trained, factors, popularity, model.als.confidence),
    )
    if to_picking:
        factors = factors + _matrix(content.trained)[:, to_picking.tokens] @ to_picking.vectors
    picking = replace(model.als, item_factors=ItemVectors.of(factors))
    return replace(model, content=content, als=picking)


def fit_user_map(
    users: Partitioned[Users],
    picks: Partitioned[Interactions],
    vectors: Partitioned[Floats],
    seed: int,
) -> TokenMap | None:
    size = users.sample_size

    def examples(
        part: Users, picked: Interactions, factors: Floats
    ) -> tuple[Rows, Floats, Array] | None:
        if not any(part.user_attributes):
            return None
        counts = np.diff(picked.offsets)
        chosen = sampled(counts, size, seed)
        terms = weighted(tokenise(part.only(chosen).user_attributes), UNIFORM_IDF)
        return terms, factors[chosen], counts[chosen]

    found = [each for each in users.map(examples, picks, vectors).gather() if each]
    if not found:
        return None
    terms, factors, counts = zip(*found, strict=True)
    return _fit_directions(joined_rows(terms), joined(factors), joined(counts))


def _fit_directions(terms: Rows, vectors: Floats, picks: Array) -> TokenMap | None:
    """Predicts which way a vector points. How long it is mostly tells its number of picks."""
    mapping = _ridge(terms, unit(vectors), picks)
    if mapping is None:
        return None
    picked = np.flatnonzero(picks)
    nearest = picked[np.argsort(np.abs(np.log(picks[picked] / _WORTH)), kind="stable")[:200]]
    lengths = np.linalg.norm(vectors[nearest], axis=1) * np.sqrt(_WORTH / picks[nearest])
    return TokenMap(mapping.tokens, mapping.vectors * np.float32(np.median(lengths)))


def _tag_centres(
    terms: Rows, factors: Floats, popularity: Floats, confidence: float
) -> TokenMap | None:
    """For each token, the pull of a few typical picks among the items that have it."""
    tokens, matrix = _common_tokens(terms)
    if not len(tokens):
        return None
    picks = (matrix != 0).T * popularity
    centres = picks @ factors / (picks.sum(axis=1)[:, None] + 1)
    return TokenMap(tokens, (_WORTH * confidence * centres).astype(np.float32))


def _ridge(terms: Rows, targets: Floats, picks: Array) -> TokenMap | None:
    """Ridge regression, on the most picked rows."""
    rows = np.argsort(-picks, kind="stable")[: np.count_nonzero(picks)]
    rows = rows[np.cumsum(terms.lengths[rows]) <= _MAX_TERMS]
    tokens, matrix = _common_tokens(terms.take(rows))
    if not len(tokens):
        return None
    trust = np.minimum(picks[rows] / _TRUSTED_FROM, 1).astype(np.float32)
    back = (matrix.T * trust).tocsr()
    solve = partial(_conjugate_gradients, matrix, back)
    groups = np.array_split(back @ targets[rows], math.ceil(targets.shape[1] / _COLUMNS), axis=1)
    return TokenMap(tokens, np.hstack(on_all_cores(solve, groups)))


def _conjugate_gradients(
    matrix: scipy.sparse.csr_array, back: scipy.sparse.csr_array, right: Floats
) -> Floats:
    """Solves (back · matrix + λI) weights = right. Each column is a problem of its own."""
    weights, residual = np.zeros(right.shape, np.float32), right.copy()
    direction, error = residual.copy(), np.square(residual).sum(axis=0) + 1e-20
    for _ in range(_STEPS):
        pushed = back @ (matrix @ direction) + _RIDGE * direction
        stride = error / ((direction * pushed).sum(axis=0) + 1e-20)
        weights += stride * direction
        residual -= stride * pushed
        previous, error = error, np.square(residual).sum(axis=0) + 1e-20
        direction = residual + error / previous * direction
    return weights


def _common_tokens(terms: Rows) -> tuple[Array, scipy.sparse.csr_array]:
    """The tokens that rows share, sorted, and a matrix with a column for each."""
    counts = np.bincount(terms.entries["token"], minlength=TOKENS)
    common = np.sort(np.argsort(-counts, kind="stable")[:_MAX_TOKENS])
    tokens = common[counts[common] > 1].astype(np.int32)
    return tokens, _matrix(terms)[:, tokens]


def _matrix(terms: Rows) -> scipy.sparse.csr_array:
    parts = terms.entries["weight"].copy(), terms.entries["token"].copy(), terms.offsets
    return scipy.sparse.csr_array(parts, shape=(len(terms), TOKENS))
