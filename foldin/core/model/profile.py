"""Fold-in: all that a model makes of one user, stored or anonymous."""

import msgspec
import numpy as np

from foldin.core.data.attributes import Attributes
from foldin.core.data.event_types import RATING, EventTypes
from foldin.core.data.history import History, Record
from foldin.core.data.interests import affinities, interests_of, recency_weighted
from foldin.core.data.records import NO_TIME
from foldin.core.data.user import User
from foldin.core.model.bias_svd import BiasSvd, RawPrediction
from foldin.core.model.candidate_cache import CandidateCache
from foldin.core.model.content import NO_TERMS
from foldin.core.model.implicit_als_solve import dot
from foldin.core.model.model import Model
from foldin.core.model.tokens import UNIFORM_IDF, tokenise, weighted
from foldin.core.model.user_vectors import Vectors, unpack_vectors
from foldin.core.numeric.arrays import Array, Codes, Floats, Longs
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows

_NONE_IGNORED = np.zeros(0, np.uint8)


class Profile(msgspec.Struct, frozen=True, eq=False, gc=False):
    """The arrays are by item of the history, with the latest last."""

    version: str | None
    revision: int | None
    """Of the model, if the history has new items, whose vectors may yet move."""
    items: Codes
    affinity: Floats
    picks: Array
    ignored: Array
    """Impressions since the last pick. Empty where there are none."""
    seen: Codes
    """Only some of the items."""
    recent: Floats
    """The rows of `recency_weighted`, from the first item that still counts."""
    vectors: Vectors
    directions: Floats
    """Both picking vectors, at length 1."""
    has_taste: bool
    """Whether the model knows anything that sets this user apart."""
    tags: Array
    """The terms of the onboarding tags."""
    memo: CandidateCache = msgspec.field(default_factory=CandidateCache)

    @property
    def taste(self) -> Floats:
        return self.directions[0]  # type: ignore[no-any-return]

    def fits(self, model: Model) -> bool:
        return self.version == model.version and self.revision in (None, model.revision)


def fold_in(
    model: Model,
    user: User,
    types: EventTypes,
    *,
    published: bytes | None = None,
    tags: Attributes | None = None,
) -> Profile:
    """`published` spares the solves, if it is what `pack_vectors` made with this very model."""
    history = Rows.single(user.history.records)
    interests = interests_of(history, types)
    affinity = affinities_under(model, interests.entries)
    items, picks, ignored, seen, recent = _columns(interests.offsets, interests.entries, affinity)
    tag_terms = tokenise([tags]) if tags else NO_TERMS
    provisional = model.has_new(items)
    vectors = None if tags or provisional else unpack_vectors(model, published)
    if vectors is None:
        prior = starting_vectors(model, [user.attributes])
        if tags and model.content.from_tags:
            prior += model.content.from_tags.apply(tag_terms)
        rows = fold_in_many(model, history, interests, prior)
        vectors = Vectors(rows.picking[0], rows.recent[0], rows.rating[0])
    return Profile(
        version=model.version,
        revision=model.revision if provisional else None,
        items=items,
        affinity=affinity,
        picks=picks,
        ignored=ignored if len(ignored) else _NONE_IGNORED,
        seen=seen if len(seen) < len(items) else items,
        recent=recent,
        vectors=vectors,
        directions=_directions(vectors.picking, vectors.recent),
        has_taste=bool(np.count_nonzero(vectors.picking)),
        tags=tag_terms.entries,
    )


@kernel
def _columns(
    offsets: Longs, interests: Array, affinity: Floats
) -> tuple[Codes, Array, Array, Codes, Floats]:
    """A profile's arrays, in one call: each of NumPy's costs more than the work."""
    items, ignored = interests["item"].copy(), interests["ignored"].copy()
    recent = recency_weighted(offsets, interests, affinity)
    first = 0
    while first < len(items) and recent[0, first] == 0:
        first += 1
    return (
        items,
        interests["picks"].copy(),
        ignored if ignored.any() else ignored[:0],
        items[interests["seen"]],
        recent[:, first:].copy(),
    )


@kernel
def _directions(whole: Floats, recent: Floats) -> Floats:
    directions = np.empty((2, len(whole)), np.float32)
    for row, vector in enumerate((whole, recent)):
        scale = 1 / np.sqrt(dot(vector, vector) + np.float32(1e-30))
        for k, value in enumerate(vector):
            directions[row, k] = scale * value
    return directions


def starting_vectors(model: Model, attributes: list[Attributes]) -> Floats:
    """For each user, the picking vector that fold-in starts from."""
    if (mapping := model.content.from_user_attributes) and any(attributes):
        return mapping.apply(weighted(tokenise(attributes), UNIFORM_IDF))
    return np.zeros((len(attributes), model.als.size), np.float32)


def fold_in_many(model: Model, histories: Rows, interests: Rows, prior: Floats) -> Vectors:
    """The one fold-in: a request calls it with one row, and the trainer with all."""
    offsets, items = interests.offsets, interests.entries["item"].copy()
    affinity = affinities_under(model, interests.entries)
    recent = recency_weighted(offsets, interests.entries, affinity)[0]
    rating = np.zeros((len(histories), 0), np.float32)
    if model.bias_svd:
        ratings = histories.keeping(histories.entries["kind"] == RATING)
        rating, _ = model.bias_svd.fold_in(ratings, touched_items(interests))
    return Vectors(
        picking=model.als.fold_in(offsets, items, affinity, prior),
        recent=model.als.fold_in(offsets, items, recent, prior),
        rating=rating,
    )


def seed_profile(model: Model, items: Codes, types: EventTypes) -> Profile:
    """Somebody who picked just these items: the seed of a similar list, or a cart."""
    rating = model.bias_svd.scale.mean if model.bias_svd else 0.0
    picks = History.of(
        Record(item, None, rating, NO_TIME) for item in dict.fromkeys(items.tolist())
    )
    return fold_in(model, User(picks), types)


def predict(
    model: Model, user: User, types: EventTypes, items: Codes, times: Longs
) -> Array | None:
    head = model.bias_svd
    return head.ratings(raw_predictions(head, user, types, items, times)) if head else None


def raw_predictions(
    head: BiasSvd, user: User, types: EventTypes, items: Codes, times: Longs
) -> RawPrediction:
    records = user.history.records
    touched = touched_items(interests_of(Rows.single(records), types))
    return head.predict_at(records[records["kind"] == RATING], touched.entries, items, times)


def affinities_under(model: Model, interests: Array) -> Floats:
    if model.bias_svd is None:
        return affinities(interests, 0.0, np.inf)  # with no scale to judge by, a rating is a pick
    return affinities(interests, model.bias_svd.scale.mean, model.bias_svd.scale.deviation)


def touched_items(interests: Rows) -> Rows:
    """The codes of what each user picked or rejected."""
    return Rows(*_touched(interests.offsets, interests.entries))


@kernel
def _touched(offsets: Longs, interests: Array) -> tuple[Longs, Codes]:
    ends, items, count = np.zeros_like(offsets), np.empty(len(interests), np.int32), 0
    for user in range(len(offsets) - 1):
        for interest in interests[offsets[user] : offsets[user + 1]]:
            items[count] = interest.item
            count += interest.picks > 0 or interest.strength < 0
        ends[user + 1] = count
    return ends, items[:count]


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    norms: Floats = np.sqrt(np.square(vectors).sum(-1, keepdims=True) + np.float32(1e-30))
    return vectors / norms


def published_taste(model: Model, published: bytes | None) -> Floats | None:
    vectors = unpack_vectors(model, published)
    return None if vectors is None else unit(vectors.picking)
