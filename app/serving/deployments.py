"""Keeps a worker serving the model versions that the registry names.

A change takes three steps: load the new version, preload its hot users, and replace `split`.
Requests read `split` without a lock, so they use the old version until that last assignment.
"""

import threading
import time
from itertools import repeat

from foldin.app.logs import logger
from foldin.app.serving.deployment import Deployment
from foldin.app.serving.model_loader import ModelLoader
from foldin.app.serving.pacing import TIME_SLICE, throttled
from foldin.app.serving.traffic_split import TrafficSplit
from foldin.core.model.model import NO_MODEL
from foldin.core.ranking.new_items import with_new_items
from foldin.core.registry.registry import ModelState, Registry, Version
from foldin.core.settings import Settings
from foldin.core.store.replica import Replica

# The limits on one round of preloading users, which a start or a swap waits for.
_PRELOAD_CPU_SECONDS = 0.1
_PRELOAD_WALL_SECONDS = 0.5

# By default, hot users get 1,200 MB less the size of the models, and at least 256 MB.
_MODEL_AND_USER_BYTES = 1_200 * 2**20
_MIN_USER_BYTES = 256 * 2**20


class Deployments:
    """The model versions in service in one worker.

    `warm=False` suits a single command: kernels compile on first use, and no user is preloaded.
    """

    def __init__(self, replica: Replica, settings: Settings, *, warm: bool = True) -> None:
        self.registry = Registry(replica.store, settings)
        self._loader = ModelLoader(self.registry, replica, settings.types, warm=warm)
        self._live = replica.live
        self._hot_users_mb = settings.hot_users_mb
        self._warm = warm
        self._lock = threading.RLock()
        self.split = TrafficSplit(Deployment(NO_MODEL, None, replica.store, settings.types))

        first = TrafficSplit(self._loader.load_newest_intact(self.registry.state()))
        self._preload_new_main(first)
        self._swap(first)
        self.follow()  # adds the canary, if there is one
        if warm:
            self._loader.throttle = throttled  # from here on, loading competes with requests

    def follow(self) -> None:
        """Switches to the registry's versions. A damaged one leaves the last good one in place."""
        with self._lock:
            state = self.registry.state()
            while (wanted := self._load_split(state)) != self.split:
                self._preload_new_main(wanted)
                latest = self.registry.state()
                if latest == state:
                    self._swap(wanted)
                else:  # the registry changed during the load, as by a rollback
                    self._retire_unused(wanted)
                state = latest

    def activate(self, version: str, share: float) -> None:
        """Activates a version in the registry and switches to it. A damaged one is refused."""
        chosen = self.registry.state().version(version)
        if self.split.find(chosen) is None:
            self._loader.verify(chosen.name)
        self.registry.activate(version, share)  # before the lock, which a load may be holding
        with self._lock:
            self._loader.forget_failures()
            self.follow()

    def preload_users(self) -> None:
        """Loads more of the recently written users into the main deployment."""
        self._preload(self.split.main)

    def fold_in_new_items(self) -> None:
        for deployment in self.split.serving:
            deployment.model = with_new_items(deployment.model, self._live, self._loader.throttle)

    def _load_split(self, state: ModelState) -> TrafficSplit:
        """The split that `state` asks for, as far as its versions can be loaded."""
        main = self._main_for(state)
        if state.canary and (canary := self._find_or_load(state.version(state.canary.version))):
            return TrafficSplit(main, canary, state.canary.share)
        return TrafficSplit(main)

    def _main_for(self, state: ModelState) -> Deployment:
        """The active version, or else the one that serves, unless the store has lost that."""
        if state.active and (active := self._find_or_load(state.version(state.active))):
            return active
        main = self.split.main
        if main.version is None or (state.active and self._loader.is_current(main)):
            return main
        return self._loader.load_newest_intact(state)

    def _find_or_load(self, version: Version) -> Deployment | None:
        found = self.split.find(version)
        return found if found and self._loader.is_current(found) else self._loader.load(version)

    def _preload_new_main(self, split: TrafficSplit) -> None:
        if self._warm and split.main not in self.split.serving:
            split.main.hot.budget = self._hot_user_budget(split)
            self._preload(split.main)

    def _preload(self, deployment: Deployment) -> None:
        cpu_deadline = time.thread_time() + _PRELOAD_CPU_SECONDS
        wall_deadline = time.monotonic() + _PRELOAD_WALL_SECONDS
        for seconds in self._loader.throttle(repeat(TIME_SLICE)):
            any_left = deployment.preload_users(seconds)
            if (
                not any_left
                or time.thread_time() > cpu_deadline
                or time.monotonic() > wall_deadline
            ):
                break

    def _swap(self, split: TrafficSplit) -> None:
        for deployment in split.serving:
            deployment.hot.budget = self._hot_user_budget(split)
        previous, self.split = self.split, split
        versions = [each.model.version or "no model yet" for each in split.serving]
        logger.info("serving %s", " and ".join(versions))
        self._retire_unused(previous)

    def _retire_unused(self, split: TrafficSplit) -> None:
        for deployment in set(split.serving) - set(self.split.serving):
            deployment.retire()

    def _hot_user_budget(self, split: TrafficSplit) -> int:
        """The bytes that each of a split's deployments may use for hot users."""
        if self._hot_users_mb:
            total = self._hot_users_mb * 2**20
        else:
            arrays = [array for each in split.serving for array in each.model.to_arrays().values()]
            model_bytes = sum(array.nbytes for array in arrays)
            total = max(_MODEL_AND_USER_BYTES - model_bytes, _MIN_USER_BYTES)
        return total // len(split.serving)
