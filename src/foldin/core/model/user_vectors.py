"""Users' vectors as the trainer stores them: the model's version, then the float32 numbers."""

import numpy as np

from foldin.core.numeric.arrays import Floats

_VERSION_BYTES = 16


def pack_vectors(version: str, vectors: Floats) -> list[bytes]:
    tag = _tag(version)
    return [tag + row.tobytes() for row in vectors]


def unpack_vector(version: str | None, published: bytes | None) -> Floats | None:
    """None unless the vector was published for this version."""
    if published is None or version is None or not published.startswith(_tag(version)):
        return None
    return np.frombuffer(published, np.float32, offset=_VERSION_BYTES).copy()


def _tag(version: str) -> bytes:
    return version.encode().ljust(_VERSION_BYTES)
