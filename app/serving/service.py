"""One worker's parts, put together, and the work that it does between requests."""

import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app import metrics
from app.serving.attribution import Attribution
from app.serving.background import repeating
from app.serving.deletions import Deletions
from app.serving.deployments import Deployments
from app.serving.histories import Histories
from app.serving.items import Items
from app.serving.lists import ListMaker
from app.serving.models import Models
from app.serving.neighbours import Neighbours
from app.serving.reader import Reader
from app.serving.recommender import Recommender
from app.serving.tokens import Tokens
from app.serving.users import Users
from app.serving.writer import Writer
from core.errors import StoreUnavailable
from core.live.catalogue import Catalogue
from core.live.live import Live
from core.records import SECOND, now
from core.settings import Settings
from core.store.base import Store
from core.store.ledger import Ledger
from core.store.mirror import Mirror

_SECRET = "signing-secret"


class Service:
    """Once made, it is ready: the store is mirrored, and the model is loaded and warm."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.settings = settings
        self._mirror = mirror = Mirror(store, Live(Catalogue(settings.item_lifetime)))
        self.deployments = deployments = Deployments(mirror, settings)
        self._deletions = Deletions(store, deployments)
        secret = _shared_secret(store)
        self._attribution = attribution = Attribution(store, secret)
        ledger = Ledger(mirror, settings.types)
        writer = Writer(mirror, ledger)
        reader = Reader(mirror, settings.store_deadline_ms / 1000)

        lists = ListMaker(mirror.live, settings)
        self.recommender = Recommender(deployments, reader, lists, attribution)
        self.histories = Histories(mirror, writer, attribution, settings.types)
        self.users = Users(store, writer, self._deletions)
        self.items = Items(mirror, ledger)
        self.neighbours = Neighbours(mirror, deployments, settings.types)
        self.models = Models(store, deployments, attribution)
        self.tokens = Tokens(secret, settings.api_keys)

    @contextmanager
    def running(self) -> Iterator[None]:
        pauses = {
            self._follow_store: 0.05,
            self.deployments.warm_users: 0.1,
            self.deployments.follow: 0.2,
            self.deployments.place_fresh_items: 1,
            self._deletions.follow: 1,
            self._attribution.save: 1,
            self._set_gauges: 0.5,
            self._expire_users: 600,
        }
        self._set_gauges()
        with repeating(pauses):
            yield
        with suppress(StoreUnavailable):
            self._attribution.save()

    def _follow_store(self) -> None:
        self._mirror.sync()
        self._mirror.checkpoint()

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
    """The first worker on a store draws it, so that all accept what any of them has signed."""
    while (secret := store.read_value(_SECRET)) is None:
        store.swap_value(_SECRET, None, secrets.token_bytes(32))
    return secret
