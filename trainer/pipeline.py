"""One training: read the store, fit, judge, publish."""

import time

from foldin.core.errors import InvalidInput
from foldin.core.registry.registry import Registry, Version
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.base import Store
from foldin.trainer.data.source import Source
from foldin.trainer.data.store_partitions import one_share
from foldin.trainer.data.store_source import StoreSource
from foldin.trainer.fitting import fit_model
from foldin.trainer.validation.gate import objection


class NothingToLearn(InvalidInput):
    """The source holds no rating and no event."""


def train(
    store: Store, settings: Settings, training: TrainingSettings, source: Source | None = None
) -> Version:
    """With no `source`, from the store itself and on this machine."""
    started = time.monotonic()
    source = source or StoreSource(store, settings, one_share(store))
    dataset = source.read()
    sizes = dataset.parts.map(lambda users: (len(users.user_ids), len(users.records))).gather()
    users, records = map(sum, zip(*sizes, strict=True))
    if not records:
        raise NothingToLearn(
            "the store has no ratings or events yet: run `foldin import FILE`, or check --store"
        )
    model, curve, metrics = fit_model(dataset, training)

    registry = Registry(store, settings)
    state = registry.state()
    serving = state.version(state.active) if state.active else None
    info = {
        "users": users,
        "items": int(dataset.catalogue.present().sum()),
        "records": records,
        "writes": source.writes,
        "metrics": metrics,
        "ranker": "learned" if model.ranker else "fixed",
        "curve": [epoch._asdict() for epoch in curve],
        "settings": training.model_dump(),
        "seconds": round(time.monotonic() - started, 1),
    }
    return registry.publish(
        model.to_arrays(),
        info,
        held_back=objection(metrics, records, serving),
        before_activation=lambda version: source.publish_vectors(dataset, model, version),
    )


def is_due(store: Store, settings: Settings, training: TrainingSettings) -> bool:
    """Whether the data or the settings have moved since the newest version."""
    versions = Registry(store, settings).state().versions
    last = versions[-1].info if versions else {}
    return (last.get("writes"), last.get("settings")) != (
        store.write_count(),
        training.model_dump(),
    )
