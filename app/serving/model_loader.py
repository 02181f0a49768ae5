"""Turns a published model version into a deployment that is ready to serve."""

import time
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

from foldin.app import metrics
from foldin.app.logs import logger
from foldin.app.serving.deployment import Deployment
from foldin.core.data.event_types import EventTypes
from foldin.core.errors import DamagedModel, DoesNotExist
from foldin.core.model.model import NO_MODEL, Model
from foldin.core.ranking.new_items import with_new_items
from foldin.core.ranking.warm_up import warming_up
from foldin.core.registry.registry import ModelState, Registry, Version
from foldin.core.store.replica import Replica

_RETRY_SECONDS = 60


class ModelLoader:
    """Reads a version, folds in the items that are newer than it and, with `warm`, warms it up."""

    def __init__(
        self, registry: Registry, replica: Replica, types: EventTypes, *, warm: bool
    ) -> None:
        self.throttle: Callable[[Iterable[Any]], Iterable[Any]] = iter
        """Wraps the steps of long work. `throttled` here leaves time for requests."""
        self._registry = registry
        self._replica = replica
        self._types = types
        self._warm = warm
        self._retry_at: dict[tuple[str, int], float] = {}

    def load(self, version: Version) -> Deployment | None:
        """Returns None for a damaged or missing version, which is not read again for a minute."""
        started, recoveries = time.monotonic(), self._replica.recoveries
        identity = (version.name, version.created_at)
        if started < self._retry_at.get(identity, 0):
            return None
        try:
            deployment = self._prepare(*self._read(version.name))
        except (DamagedModel, DoesNotExist) as error:
            metrics.REFUSED_MODELS.inc()
            logger.error("not serving %s: %s", version.name, error)
            self._retry_at[identity] = time.monotonic() + _RETRY_SECONDS
            return None
        deployment.recoveries = recoveries
        deployment.load_seconds = time.monotonic() - started
        return deployment

    def load_newest_intact(self, state: ModelState) -> Deployment:
        """Loads the active version, or the newest intact one before it, or else no model."""
        passed_gate = [each.name for each in state.versions if each.held_back is None]
        earlier = list(takewhile(lambda name: name != state.active, passed_gate))
        for name in [state.active, *reversed(earlier)] if state.active else ():
            if deployment := self.load(state.version(name)):
                return deployment
        return self._prepare(NO_MODEL, None)

    def is_current(self, deployment: Deployment) -> bool:
        """False if the store has lost items since the load, so that the model's codes are stale."""
        return deployment.recoveries == self._replica.recoveries

    def verify(self, version: str) -> None:
        """Raises `DamagedModel` unless the version can be read."""
        self._read(version)

    def forget_failures(self) -> None:
        self._retry_at.clear()

    def _read(self, version: str) -> tuple[Model, Version]:
        published, arrays = self._registry.load(version, self.throttle)
        try:
            return Model.from_arrays(version, arrays), published
        except TypeError:
            raise DamagedModel(f"model {version} lacks some arrays: run `foldin train`") from None

    def _prepare(self, model: Model, version: Version | None) -> Deployment:
        self._replica.sync()  # the model may know items that this worker has not yet read
        model = with_new_items(model, self._replica.live, self.throttle)
        if self._warm:
            for _ in self.throttle(warming_up(model, self._types)):
                pass
        return Deployment(model, version, self._replica.store, self._types)
