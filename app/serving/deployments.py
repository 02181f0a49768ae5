"""Which model serves whom. Models are loaded and warmed aside, then one reference moves."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterable
from itertools import repeat, takewhile
from typing import Any, NamedTuple

from foldin.app import metrics
from foldin.app.logs import logger
from foldin.app.serving.deployment import Deployment
from foldin.app.serving.pacing import STRETCH, throttled
from foldin.core.errors import DamagedModel, NotFound
from foldin.core.model.model import NO_MODEL, Model
from foldin.core.ranking.new_items import with_new_items
from foldin.core.ranking.warm_up import warming_up
from foldin.core.registry.registry import ModelState, Registry
from foldin.core.settings import Settings
from foldin.core.store.replica import Replica

_WARMING_WORK, _LONGEST_WARMING = 0.1, 0.5
"""In seconds, without and with the rests. A start or a swap waits for this."""
_RETRY_DAMAGED_AFTER = 60
_MODELS_AND_USERS, _LEAST_FOR_USERS = 1_200 * 2**20, 256 * 2**20


class Split(NamedTuple):
    main: Deployment
    canary: Deployment | None = None
    share: float = 0.0

    @property
    def serving(self) -> list[Deployment]:
        return [self.main, self.canary] if self.canary else [self.main]

    def deployment_for(self, user_id: str | None) -> Deployment:
        """A growing share keeps its users, and the trial of another version draws anew."""
        if self.canary is None or user_id is None:
            return self.main
        digest = hashlib.blake2b(f"{self.canary.model.version} {user_id}".encode(), digest_size=8)
        return self.canary if int.from_bytes(digest.digest()) < self.share * 2**64 else self.main


class Deployments:
    """Without `warm`, as for one command, kernels compile on first use and nobody is hot."""

    def __init__(self, replica: Replica, settings: Settings, *, warm: bool = True) -> None:
        self.registry = Registry(replica.store, settings)
        self._replica = replica
        self._types = settings.types
        self._hot_users_mb = settings.hot_users_mb
        self._warm = warm
        self._refused_until: dict[str, float] = {}
        self._lock = threading.RLock()
        self._paced: Callable[[Iterable[Any]], Iterable[Any]] = iter  # nobody is waiting yet
        self.split = Split(Deployment(NO_MODEL, None, replica.store, self._types))
        first = Split(self._first_sound(self.registry.state()) or self._deploy(NO_MODEL, None))
        self._warm_aside(first)
        self._swap(first)
        self.follow()
        self._paced = throttled if warm else iter

    def follow(self) -> None:
        """Serve what the registry says. A damaged version leaves the last good one in place."""
        with self._lock:
            state = self.registry.state()
            while (split := self._split_for(state)) != self.split:
                self._warm_aside(split)
                loaded_for, state = state, self.registry.state()
                if state == loaded_for:  # loading takes long enough for a rollback to come
                    self._swap(split)
                else:
                    self._retire(split)

    def activate(self, version: str, share: float) -> None:
        """A damaged version is refused before the registry names it."""
        name = self.registry.state().version(version).name
        if all(each.model.version != name for each in self.split.serving):
            self._load(name)
        self.registry.activate(version, share)  # before the lock, which a load may be holding
        with self._lock:
            self._refused_until.clear()
            self.follow()

    def warm_users(self, deployment: Deployment | None = None) -> None:
        """Load some more of the recently written users."""
        deployment = deployment or self.split.main
        enough, latest = time.thread_time() + _WARMING_WORK, time.monotonic() + _LONGEST_WARMING
        for stretch in self._paced(repeat(STRETCH)):
            any_left = deployment.warm(stretch)
            if not any_left or time.thread_time() > enough or time.monotonic() > latest:
                break

    def fold_in_new_items(self) -> None:
        for deployment in self.split.serving:
            deployment.model = with_new_items(deployment.model, self._replica.live, self._paced)

    def _split_for(self, state: ModelState) -> Split:
        main = self._unless_damaged(state.active) or self.split.main
        if state.canary and (canary := self._unless_damaged(state.canary.version)):
            return Split(main, canary, state.canary.share)
        return Split(main)

    def _first_sound(self, state: ModelState) -> Deployment | None:
        """The active version, or else the newest one before it that is not damaged."""
        passed = [each.name for each in state.versions if each.held_back is None]
        earlier = list(takewhile(lambda name: name != state.active, passed))
        return next(filter(None, map(self._unless_damaged, [state.active, *earlier[::-1]])), None)

    def _unless_damaged(self, version: str | None) -> Deployment | None:
        if version is None or time.monotonic() < self._refused_until.get(version, 0):
            return None
        for deployment in self.split.serving:
            if deployment.model.version == version:
                return deployment
        try:
            started = time.monotonic()
            deployment = self._deploy(*self._load(version))
            deployment.load_seconds = time.monotonic() - started
            return deployment
        except (DamagedModel, NotFound) as error:
            metrics.REFUSED_MODELS.inc()
            logger.error("not serving %s: %s", version, error)
            self._refused_until[version] = time.monotonic() + _RETRY_DAMAGED_AFTER
            return None

    def _load(self, version: str) -> tuple[Model, int]:
        published, arrays = self.registry.load(version, self._paced)
        try:
            return Model.from_arrays(version, arrays), published.created_at
        except TypeError:
            raise DamagedModel(f"model {version} lacks some arrays: run `foldin train`") from None

    def _deploy(self, model: Model, published_at: int | None) -> Deployment:
        self._replica.sync()  # the model may know items that this worker has not heard of
        model = with_new_items(model, self._replica.live, self._paced)
        if self._warm:
            for _ in self._paced(warming_up(model, self._types)):
                pass
        return Deployment(model, published_at, self._replica.store, self._types)

    def _warm_aside(self, split: Split) -> None:
        if self._warm and split.main not in self.split.serving:
            split.main.hot.budget = self._budget(split)
            self.warm_users(split.main)

    def _swap(self, split: Split) -> None:
        for deployment in split.serving:
            deployment.hot.budget = self._budget(split)
        before, self.split = self.split, split
        versions = [each.model.version or "no model yet" for each in split.serving]
        logger.info("serving %s", " and ".join(versions))
        self._retire(before)

    def _retire(self, split: Split) -> None:
        for deployment in set(split.serving) - set(self.split.serving):
            deployment.retire()

    def _budget(self, split: Split) -> int:
        """For each deployment's hot users, in bytes."""
        if self._hot_users_mb:
            return self._hot_users_mb * 2**20 // len(split.serving)
        arrays = [array for each in split.serving for array in each.model.to_arrays().values()]
        left = _MODELS_AND_USERS - sum(array.nbytes for array in arrays)
        return max(left, _LEAST_FOR_USERS) // len(split.serving)
