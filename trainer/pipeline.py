"""One training, from the records to a published version."""

import time
from typing import Any

from foldin.core.errors import InvalidInput
from foldin.core.model.model import Model
from foldin.core.registry.registry import Registry
from foldin.core.registry.versions import Version
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.base import Store
from foldin.trainer.data.dataset import PartitionedDataset
from foldin.trainer.data.source import Source
from foldin.trainer.data.store_source import StoreSource
from foldin.trainer.fitting import fit, validate
from foldin.trainer.validation.gate import objection


class NothingToLearn(InvalidInput):
    """The source holds no rating and no event."""


def train(
    store: Store, settings: Settings, training: TrainingSettings, source: Source | None = None
) -> Version:
    """Train and publish a version. With no `source`, from the store and on this machine."""
    started, source = time.monotonic(), source or StoreSource(store, settings)
    source.expire_events()
    source.register_items()

    dataset = source.load()
    source.publish_counts(dataset)
    sizes = _sizes(dataset)

    validation = validate(dataset, training)
    model, curve = fit(dataset, training, validation)

    info = sizes | {
        "writes": source.writes,
        "metrics": validation.metrics,
        "ranker": "learned" if model.ranker else "fixed",
        "curve": [epoch._asdict() for epoch in curve],
        "settings": training.model_dump(),
        "seconds": round(time.monotonic() - started, 1),
    }
    return _publish(Registry(store, settings), source, dataset, model, info)


def is_due(store: Store, settings: Settings, training: TrainingSettings) -> bool:
    """Whether the data or the settings have changed since the newest version."""
    versions = Registry(store, settings).state().versions
    last = versions[-1].info if versions else {}
    has_same_settings = last.get("settings") == training.model_dump()
    return not (has_same_settings and last.get("writes") == store.write_count())


def _sizes(dataset: PartitionedDataset) -> dict[str, Any]:
    """Count the users, items and records. Raises `NothingToLearn` if there are no records."""
    sizes = dataset.partitions.map(lambda users: (len(users.user_ids), len(users.records)))
    users, records = map(sum, zip(*sizes.collect(), strict=True))
    if not records:
        raise NothingToLearn(
            "the store has no ratings or events yet: run `foldin import FILE`, or check --store"
        )
    return {"users": users, "items": int(dataset.catalogue.present().sum()), "records": records}


def _publish(
    registry: Registry,
    source: Source,
    dataset: PartitionedDataset,
    model: Model,
    info: dict[str, Any],
) -> Version:
    """Store the model. If it passes the quality gate, store users' vectors and activate it."""
    state = registry.state()
    serving = state.version(state.active) if state.active else None
    return registry.publish(
        model.to_arrays(),
        info,
        held_back=objection(info["metrics"], info["records"], serving),
        before_activation=lambda version: source.publish_vectors(dataset, model, version),
    )
