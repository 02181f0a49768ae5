"""Prometheus metrics. Each worker writes files of its own, and a scrape adds them up.

`foldin.app.server` must set the files' folder before this module is imported.
"""

import os
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

REQUEST_SECONDS = Histogram(
    "foldin_request_seconds",
    "From the start of the work on a request to the end of its reply.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
LISTS = Counter(
    "foldin_lists",
    "Lists served, by what answered and by where their user was found.",
    ["strategy", "user"],
)
STORE_ERRORS = Counter(
    "foldin_store_errors", "Calls that the store failed, or did not answer in time.", ["during"]
)
REFUSED_MODELS = Counter("foldin_refused_models", "Attempts to load a damaged model.")

WORKERS = Gauge("foldin_workers", "Workers that are serving.", multiprocess_mode="livesum")
HOT_USERS = Gauge(
    "foldin_hot_users", "Users in memory, over all workers.", multiprocess_mode="livesum"
)
HOT_BYTES = Gauge("foldin_hot_user_bytes", "Their estimated size.", multiprocess_mode="livesum")
MODEL_AGE = Gauge(
    "foldin_model_age_seconds",
    "Since the active model was published, in the worker with the oldest. NaN with no model.",
    multiprocess_mode="livemax",
)

for _during in ("list", "request", "background"):
    STORE_ERRORS.labels(_during)  # a rate needs a 0 before the first error


def scrape() -> bytes:
    return generate_latest(combined_registry())


def combined_registry() -> CollectorRegistry:
    """A registry with the metrics of all workers."""
    _forget_dead_workers(Path(os.environ["PROMETHEUS_MULTIPROC_DIR"]))
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return registry


def _forget_dead_workers(folder: Path) -> None:
    """Deletes dead workers' gauges. Their counters stay, so that no total ever falls."""
    for file in folder.glob("gauge_live*.db"):
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            file.unlink(missing_ok=True)
