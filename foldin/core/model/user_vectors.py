"""A user's vectors, and the form in which the trainer publishes them."""

import msgspec
import numpy as np

from foldin.core.model.model import Model
from foldin.core.numeric.arrays import Floats

_VERSION_BYTES = 16


class Vectors(msgspec.Struct, frozen=True, eq=False, gc=False):
    """Of one user, or with a row for each of many."""

    picking: Floats
    recent: Floats
    """The picking vector again, weighted to the latest items."""
    rating: Floats
    """As the rating head has it; empty where the model has no rating head."""


def pack_vectors(version: str, vectors: Vectors) -> list[bytes]:
    """Many users' vectors, as they are published beside each history."""
    tag = _tag(version)
    rows = np.hstack([vectors.picking, vectors.recent, vectors.rating])
    return [tag + row.tobytes() for row in rows]


def unpack_vectors(model: Model, published: bytes | None) -> Vectors | None:
    if published is None or model.version is None or not published.startswith(_tag(model.version)):
        return None
    row, size = (
        np.frombuffer(published, np.float32, offset=_VERSION_BYTES).copy(),
        model.als.size,
    )
    return Vectors(row[:size], row[size : 2 * size], row[2 * size :])


def _tag(version: str) -> bytes:
    return version.encode().ljust(_VERSION_BYTES)
