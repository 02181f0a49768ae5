"""Publishing, choosing and loading model versions, over the store's values and blobs."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from foldin.core.data.records import HOUR, now
from foldin.core.errors import DamagedModel, StoreUnavailable
from foldin.core.numeric.arrays import Array
from foldin.core.registry.model_cache import ModelCache, checksum_of
from foldin.core.registry.model_file import check_finite, pack_arrays
from foldin.core.registry.versions import ModelState, Version
from foldin.core.settings import Settings
from foldin.core.store.base import Store

__all__ = ["ModelState", "Registry", "Version"]

_VALUE = "models"
_ABANDONED_AFTER = 6 * HOUR


class _Manifest(msgspec.Struct):
    """The registry's stored state, which names every model blob that may exist.

    It is one small value, so that every change is one compare-and-swap.
    """

    state: ModelState = msgspec.field(default_factory=ModelState)
    last_number: int = 0
    reserved: dict[str, int] = {}
    """The versions being written, and since when."""
    discarded: list[str] = []
    """The versions whose blobs are still to be deleted."""

    def reserve(self) -> None:
        """Reserve the next version name, and abandon reservations that have expired."""
        for name, since in list(self.reserved.items()):
            if since < now() - _ABANDONED_AFTER:
                self.abandon(name)
        self.last_number += 1
        self.reserved[f"v{self.last_number}"] = now()

    def abandon(self, name: str) -> None:
        """Drop a reservation, if it still stands, and mark its blob for deletion."""
        if self.reserved.pop(name, None):
            self.discarded.append(name)

    def commit(self, version: Version) -> None:
        """List a reserved version, and mark the versions that this prunes for deletion."""
        if not self.reserved.pop(version.name, None):
            raise StoreUnavailable(f"publishing {version.name} took hours, and was given up")
        self.state.add(version)
        self.discarded += self.state.prune()

    def forget(self, deleted: list[str]) -> None:
        """Stop tracking blobs that have been deleted."""
        self.discarded = [name for name in self.discarded if name not in deleted]


class Registry:
    """The model versions in a store. Any number of processes may use it at once."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self._cache = ModelCache(settings)

    def state(self) -> ModelState:
        return _decode(self.store.read_value(_VALUE)).state

    def publish(
        self,
        arrays: Mapping[str, Array],
        info: dict[str, Any],
        *,
        held_back: str | None = None,
        before_activation: Callable[[str], None] | None = None,
    ) -> Version:
        """Store a new version, call `before_activation` with its name, then list it.

        A version that is held back is not activated, and `before_activation` does not run.
        """
        check_finite(arrays)
        data = pack_arrays(arrays)
        name = f"v{self._update(_Manifest.reserve).last_number}"
        version = Version(name, now(), len(data), checksum_of(data), info, held_back)
        try:
            self._delete_discarded()
            self.store.write_blob(_blob_name(name), data)
            del data
            if before_activation and held_back is None:
                before_activation(name)
            self.store.revisions([])  # fails if a failover has lost items that the model knows
            self._update(lambda manifest: manifest.commit(version))
        finally:
            with suppress(StoreUnavailable):  # the next publication tidies up instead
                self._update(lambda manifest: manifest.abandon(name))
                self._delete_discarded()
        return version

    def activate(self, version: str, share: float | None = None) -> ModelState:
        """Serve a version, or "latest", to everybody or, as a canary, to a share of the users."""
        return self._update(lambda manifest: manifest.state.activate(version, share)).state

    def rollback(self, version: str | None = None) -> ModelState:
        """Activate the given version, or else the one before the active version."""
        if version is not None:
            return self.activate(version)
        return self._update(lambda manifest: manifest.state.roll_back()).state

    def load(
        self, version_name: str, throttle: Callable[[Iterable[bytes]], Iterable[bytes]] = iter
    ) -> tuple[Version, dict[str, Array]]:
        """Return a version and its memory-mapped arrays, through the local cache.

        If the file must be fetched, its chunks pass through `throttle`.
        """
        state = self.state()
        version = state.version(version_name)
        listed = {each.checksum for each in state.versions}
        arrays = self._cache.arrays(
            version.checksum, lambda: throttle(self._fetch(version)), listed
        )
        check_finite(arrays)
        return version, arrays

    def _fetch(self, version: Version) -> Iterator[bytes]:
        """Stream a version's blob. Raises after the last chunk if the checksum is wrong."""
        digest = hashlib.sha256()
        for chunk in self.store.stream_blob(_blob_name(version.name)):
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != version.checksum:
            raise DamagedModel(
                f"model {version.name} is damaged in the store: "
                "run `foldin train` or `foldin rollback`"
            )

    def _update(self, change: Callable[[_Manifest], None]) -> _Manifest:
        """Apply a change to the manifest, retrying until the compare-and-swap succeeds."""
        while True:
            old = self.store.read_value(_VALUE)
            manifest = _decode(old)
            change(manifest)
            new = msgspec.json.encode(manifest, enc_hook=lambda numpy_value: numpy_value.tolist())
            if new == old or self.store.swap_value(_VALUE, old, new):
                return manifest

    def _delete_discarded(self) -> None:
        discarded = _decode(self.store.read_value(_VALUE)).discarded
        for name in discarded:
            self.store.delete_blob(_blob_name(name))
        self._update(lambda manifest: manifest.forget(discarded))


def _decode(value: bytes | None) -> _Manifest:
    return _Manifest() if value is None else msgspec.json.decode(value, type=_Manifest)


def _blob_name(version_name: str) -> str:
    return f"models/{version_name}"
