"""One training: read the store, fit, judge, publish."""

import time

from core.errors import InvalidInput
from core.model.interests import interests_of
from core.model.model import Model
from core.model.profile import fold_in_many, pack_vectors, starting_vectors
from core.settings import Settings, TrainingSettings
from core.store.base import Store
from core.store.registry import Registry, Version
from trainer.dataset import Dataset
from trainer.evaluation.gate import objection
from trainer.fit.model import fit_model
from trainer.fit.sweep import sweep
from trainer.popularity import recount
from trainer.retention import drop_old_events


class NothingToLearn(InvalidInput):
    """The store holds no rating and no event."""


def train(store: Store, settings: Settings, training: TrainingSettings) -> Version:
    started = time.monotonic()
    drop_old_events(store, settings)
    writes, dataset = store.write_count(), recount(store, settings)
    if not len(dataset.records):
        raise NothingToLearn(
            "the store has no ratings or events yet: run `foldin import FILE`, or check --store"
        )
    model, curve, metrics = fit_model(dataset, training)

    registry = Registry(store, settings)
    state = registry.state()
    serving = state.version(state.active) if state.active else None
    info = {
        "users": len(dataset.user_ids),
        "items": int(dataset.catalogue.present().sum()),
        "records": len(dataset.records),
        "writes": writes,
        "metrics": metrics,
        "ranker": "learned" if model.ranker else "fixed",
        "curve": [epoch._asdict() for epoch in curve],
        "settings": training.model_dump(),
        "seconds": round(time.monotonic() - started, 1),
    }
    return registry.publish(
        model.to_arrays(),
        info,
        held_back=objection(metrics, len(dataset.records), serving),
        before_activation=lambda version: _publish_vectors(store, dataset, model, version),
    )


def is_due(store: Store, settings: Settings, training: TrainingSettings) -> bool:
    """Whether the data or the settings have moved since the newest version."""
    versions = Registry(store, settings).state().versions
    last = versions[-1].info if versions else {}
    return (last.get("writes"), last.get("settings")) != (
        store.write_count(),
        training.model_dump(),
    )


def _publish_vectors(store: Store, dataset: Dataset, model: Model, version: str) -> None:
    def publish(users: slice) -> None:
        histories = dataset.histories.part(users)
        prior = starting_vectors(model, dataset.user_attributes[users])
        vectors = fold_in_many(model, histories, interests_of(histories, dataset.types), prior)
        owners = dataset.user_ids[users], dataset.revisions[users]
        store.write_vectors(list(zip(*owners, pack_vectors(version, vectors), strict=True)))

    sweep(dataset.histories.offsets, publish)
