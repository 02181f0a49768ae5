"""Assembles one worker's components, and runs its background jobs."""

import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from foldin.app import metrics
from foldin.app.schemas.writes import MAX_TOKEN_SECONDS
from foldin.app.serving.attribution import Attribution
from foldin.app.serving.background import repeating
from foldin.app.serving.deletions import Deletions
from foldin.app.serving.deployments import Deployments
from foldin.app.serving.group_commit import GroupCommit
from foldin.app.serving.histories import HistoryService
from foldin.app.serving.items import ItemService
from foldin.app.serving.lists import ListMaker
from foldin.app.serving.models import ModelAdmin
from foldin.app.serving.recommender import Recommender
from foldin.app.serving.similar_users import SimilarUsers
from foldin.app.serving.token_gate import TokenGate
from foldin.app.serving.tokens import Tokens
from foldin.app.serving.user_reader import UserReader
from foldin.app.serving.users import UserService
from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.data.records import MAX_CLOCK_SKEW, SECOND, now
from foldin.core.errors import StoreUnavailable
from foldin.core.live.live import Live
from foldin.core.settings import Settings
from foldin.core.store.base import Store
from foldin.core.store.replica import Replica
from foldin.core.store.tombstones import Tombstones
from foldin.core.store.writer import StoreWriter

_SECRET = "signing-secret"
_LONGEST_TOKEN = MAX_TOKEN_SECONDS * SECOND + MAX_CLOCK_SKEW


class Service:
    """All that the routes call. Construction syncs the replica, and loads and warms the model."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.settings = settings
        self._replica = replica = Replica(store, Live(Catalogue(settings.item_lifetime)))
        self.deployments = deployments = Deployments(replica, settings)
        secret = _shared_secret(store)
        self._attribution = attribution = Attribution(store, secret)
        self._tombstones = tombstones = Tombstones(store, max_age=_LONGEST_TOKEN)
        tombstones.sync()
        writer = StoreWriter(replica, settings.types, tombstones)
        commits = GroupCommit(replica, writer)
        self._deletions = Deletions(store, commits, tombstones, deployments)
        self.tokens = Tokens(secret, settings.api_keys, tombstones)
        gate = TokenGate(commits, writer, self.tokens)
        reader = UserReader(replica, settings.store_deadline_ms / 1000)

        lists = ListMaker(replica.live, settings)
        self.recommender = Recommender(deployments, reader, lists, attribution)
        self.histories = HistoryService(replica, gate, attribution, settings.types)
        self.users = UserService(replica, writer, gate, self._deletions)
        self.items = ItemService(replica, writer)
        self.similar_users = SimilarUsers(replica, deployments, settings.types)
        self.models = ModelAdmin(store, deployments, attribution)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Runs the background jobs, each at its interval in seconds, until the block ends."""
        intervals = {
            self._follow_store: 0.05,
            self.deployments.preload_users: 0.1,
            self.deployments.follow: 0.2,
            self.deployments.fold_in_new_items: 1,
            self._tombstones.sync: 0.2,
            self._deletions.follow: 1,
            self._deletions.save: 1,
            self._attribution.save: 1,
            self._set_gauges: 0.5,
            self._expire_users: 600,
        }
        self._set_gauges()
        with repeating(intervals):
            yield
        with suppress(StoreUnavailable):
            self._deletions.save()
            self._attribution.save()

    def _follow_store(self) -> None:
        self._replica.sync()
        self._replica.checkpoint()

    def _set_gauges(self) -> None:
        split = self.deployments.split
        published_at = split.main.published_at
        metrics.WORKERS.set(1)
        metrics.HOT_USERS.set(sum(len(each.hot) for each in split.serving))
        metrics.HOT_BYTES.set(sum(each.hot.nbytes for each in split.serving))
        metrics.MODEL_AGE.set((now() - published_at) / SECOND if published_at else math.nan)

    def _expire_users(self) -> None:
        for deployment in self.deployments.split.serving:
            deployment.hot.expire(now())


def _shared_secret(store: Store) -> bytes:
    """Returns the signing secret that all workers share. The first worker generates it."""
    while (secret := store.read_value(_SECRET)) is None:
        store.swap_value(_SECRET, None, secrets.token_bytes(32))
    return secret
