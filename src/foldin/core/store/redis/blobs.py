"""Blobs in Redis: chunks, and a manifest that names them.

Chunks have an expiry until the manifest is swapped in, so a writer that is killed leaks none.
"""

import uuid
from collections.abc import Iterator
from contextlib import suppress

from foldin.core.errors import StoreUnavailable
from foldin.core.store.base import chunks_of
from foldin.core.store.redis.node import CommandRefused
from foldin.core.store.redis.router import CommandRouter
from foldin.core.store.redis.scripts import SWAP_BLOB, script

_UPLOAD_SECONDS = 3600


class RedisBlobs:
    def __init__(self, router: CommandRouter, prefix: str) -> None:
        self._router = router
        self._prefix = prefix

    def read(self, name: str) -> bytes | None:
        key, tried = self._key(name), None
        # If a chunk is missing, retry with a newer manifest. Without one, the blob is lost.
        while (manifest := self._router.call("GET", key)) and manifest != tried:
            chunks = [self._router.call("GET", chunk) for chunk in _chunk_keys(key, manifest)]
            if None not in chunks:
                return b"".join(chunks)
            tried = manifest
        return None

    def stream(self, name: str) -> Iterator[bytes]:
        key = self._key(name)
        for chunk_key in _chunk_keys(key, self._router.call("GET", key) or b""):
            if (chunk := self._router.call("GET", chunk_key)) is None:
                return
            yield chunk

    def write(self, name: str, data: bytes) -> None:
        key, chunks = self._key(name), chunks_of(data)
        manifest = f"{uuid.uuid4().hex}:{len(chunks)}".encode()
        chunk_keys = _chunk_keys(key, manifest)
        try:
            for chunk_key, chunk in zip(chunk_keys, chunks, strict=True):
                self._router.call("SET", chunk_key, chunk, "EX", _UPLOAD_SECONDS)
        except CommandRefused:
            with suppress(StoreUnavailable):  # a full Redis needs the room back at once
                self._router.call("UNLINK", *chunk_keys)
            raise
        self._replace(key, manifest)

    def delete(self, name: str) -> None:
        self._replace(self._key(name), b"")

    def _replace(self, key: str, manifest: bytes) -> None:
        """Atomically swap in a manifest, or none if it is empty, and delete the old chunks."""
        chunk_keys, outcome = _chunk_keys(key, manifest), 0
        while not outcome:
            old = self._router.call("GET", key) or b""
            keys = [key, *chunk_keys, *_chunk_keys(key, old)]
            swap = script(SWAP_BLOB, keys, (old, manifest, len(chunk_keys)))
            (outcome,) = self._router.commit([swap])
        if outcome < 0:
            raise StoreUnavailable(f"a part of {key} was lost before the rest was written")

    def _key(self, name: str) -> str:
        return f"{self._prefix}:{{blob:{name}}}"


def _chunk_keys(key: str, manifest: bytes) -> list[str]:
    upload, _, count = manifest.decode().partition(":")
    return [f"{key}:{upload}:{number}" for number in range(int(count or 0))]
