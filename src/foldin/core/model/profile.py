"""Fold-in: computing a user's profile from their history, with the model fixed."""

import msgspec
import numpy as np

from foldin.core.data.attributes import Attributes
from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import History, Record
from foldin.core.data.interests import interests_of, recency_weighted
from foldin.core.data.records import NO_TIME
from foldin.core.data.user import User
from foldin.core.model.candidate_cache import CandidateCache
from foldin.core.model.component import UserBatch
from foldin.core.model.content import NO_TERMS
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.model import Model
from foldin.core.model.tokens import tokenise
from foldin.core.model.user_vectors import unpack_vector
from foldin.core.numeric.arrays import Array, Codes, Floats
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.linalg import dot, unit
from foldin.core.numeric.rows import Rows

_NONE_IGNORED = np.zeros(0, np.uint8)


class Profile(msgspec.Struct, frozen=True, eq=False, gc=False):
    """All that ranking needs to know of one user, stored or anonymous."""

    version: str | None
    revision: int | None
    """The model's revision, if the history has new items, whose vectors may still change."""
    items: Codes
    """The items of the history, the latest last. The next three arrays line up with it."""
    affinity: Floats
    positives: Array
    ignored: Array
    """Impressions since the user last acted on the item. Empty where there are none at all."""
    seen: Codes
    """Those of the items that count as seen."""
    recent: Floats
    """The two rows of `recency_weighted`, for only the last items, whose weights are not 0."""
    vector: Floats
    """The result of `Model.fold_in`."""
    directions: Floats
    """The ALS factors for the whole history and for its recent part, each of length 1."""
    has_taste: bool
    """Whether the ALS factors are not zero."""
    tags: Array
    """The terms of the sign-up tags."""
    cache: CandidateCache = msgspec.field(default_factory=CandidateCache)

    @property
    def taste(self) -> Floats:
        return self.directions[0]  # type: ignore[no-any-return]

    def fits(self, model: Model) -> bool:
        """Whether folding in with this model would give the same profile."""
        return self.version == model.version and self.revision in (None, model.revision)


def fold_in(
    model: Model,
    user: User,
    types: EventTypes,
    *,
    published: bytes | None = None,
    tags: Attributes | None = None,
) -> Profile:
    """Compute a user's profile. A vector `published` for this model spares the solves."""
    tag_terms = tokenise([tags]) if tags else None
    history = Rows.single(user.history.records)
    batch = user_batch(model, history, [user.attributes], types, tag_terms)
    has_new_items = model.has_new(batch.items)
    vector = None if tags or has_new_items else unpack_vector(model.version, published)
    if vector is None:
        vector = model.fold_in(batch)[0]
    positives, ignored, seen, recent = _columns(batch.interests.entries, batch.recency)
    als_whole, als_recent = model.user_part(ImplicitAls, vector).reshape(2, -1)
    return Profile(
        version=model.version,
        revision=model.revision if has_new_items else None,
        items=batch.items,
        affinity=batch.affinity,
        positives=positives,
        ignored=ignored if len(ignored) else _NONE_IGNORED,
        seen=seen if len(seen) < len(batch.items) else batch.items,
        recent=recent,
        vector=vector,
        directions=_directions(als_whole, als_recent),
        has_taste=bool(np.count_nonzero(als_whole)),
        tags=(tag_terms or NO_TERMS).entries,
    )


def user_batch(
    model: Model,
    histories: Rows,
    attributes: list[Attributes],
    types: EventTypes,
    tags: Rows | None = None,
) -> UserBatch:
    """The input of `Model.fold_in`. A request has one user in it, and the trainer many."""
    interests = interests_of(histories, types)
    items, affinity = interests.entries["item"].copy(), model.affinities(interests.entries)
    recency = recency_weighted(interests.offsets, interests.entries, affinity)
    return UserBatch(histories, interests, items, affinity, recency, attributes, tags)


def seed_profile(model: Model, items: Codes, types: EventTypes) -> Profile:
    """The profile of a user who gave just these items an average rating, such as a cart's."""
    rating = model.bias_svd.scale.mean if model.bias_svd else 0.0
    records = (Record(item, None, rating, NO_TIME) for item in dict.fromkeys(items.tolist()))
    return fold_in(model, User(History.of(records)), types)


def published_taste(model: Model, published: bytes | None) -> Floats | None:
    """`Profile.taste` from a published vector alone. None if that is for another version."""
    vector = unpack_vector(model.version, published)
    return None if vector is None else unit(model.user_part(ImplicitAls, vector)[: model.als.size])


@kernel
def _columns(interests: Array, recency: Floats) -> tuple[Array, Array, Codes, Floats]:
    """A profile's `positives`, `ignored`, `seen` and `recent`. In NumPy the calls cost more."""
    ignored, first = interests["ignored"].copy(), 0
    while first < len(interests) and recency[0, first] == 0:
        first += 1
    return (
        interests["positives"].copy(),
        ignored if ignored.any() else ignored[:0],
        interests["item"][interests["seen"]],
        recency[:, first:].copy(),
    )


@kernel
def _directions(whole: Floats, recent: Floats) -> Floats:
    """Both vectors at length 1, as two rows."""
    directions = np.empty((2, len(whole)), np.float32)
    for row, vector in enumerate((whole, recent)):
        scale = 1 / np.sqrt(dot(vector, vector) + np.float32(1e-30))
        for k, value in enumerate(vector):
            directions[row, k] = scale * value
    return directions
