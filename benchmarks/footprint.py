"""What users, items, ratings and requests cost in Redis.

    python -m benchmarks.footprint

Bytes are the change in Redis's `used_memory`. Times are processor time, so they leave out waiting
for the disk and the network. Every Redis syncs each write to disk.
"""

import random
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import redis

from benchmarks.datasets import Size, scratch_folder
from benchmarks.processes import durable_redis
from benchmarks.table import print_table
from foldin.cli.loading import import_files
from foldin.core.data.history import RECORD, History, Record
from foldin.core.data.records import now
from foldin.core.data.user import User
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.base import ABSENT, Store, UserWrite
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, adding
from foldin.trainer.pipeline import train

SLICES = {
    "like medium": Size(users=2_100, items=3_000, ratings=300_000),
    "like large": Size(users=10_000, items=10_000, ratings=300_000),
}
POPULATIONS = (1_000, 100_000)
BATCHES = (1, 16, 64)

_CHANGES = 2_000
_CALLS = 100
_ROUNDS = 5
_HISTORY = User(History(np.zeros(30, RECORD))).pack()


def measure() -> None:
    columns = [sizes_of(size) for size in SLICES.values()]
    rows = [[name, *(f"{column[name]:,.0f}" for column in columns)] for name in columns[0]]
    print_table("Redis, filled with slices of the synthetic data", ["", *SLICES], rows)

    header = ["call", "users stored", "commands for one user", *(f"{n} at once" for n in BATCHES)]
    rows = sorted(row for users in POPULATIONS for row in _call_costs(users))
    print_table("µs for each call, in the worker + in Redis; 30 ratings a user", header, rows)


@contextmanager
def _empty_store() -> Iterator[tuple[Store, Settings, Any]]:
    with scratch_folder() as folder, durable_redis(folder / "redis") as url:
        settings = Settings(store=url, cache_dir=folder)
        with open_store(settings) as store, redis.Redis.from_url(url) as client:
            yield store, settings, client


def sizes_of(size: Size) -> dict[str, float]:
    with _empty_store() as (store, settings, client):
        empty = _used(client)
        import_files(store, settings, size.file())
        imported = _used(client) - empty
        model = train(store, settings, TrainingSettings())
        users, items, ratings = (model.info[name] for name in ("users", "items", "records"))
        vectors = _freed(client, "*}:v:*")
        in_worker = _bytes_of_a_replica(store)
        following = _seconds_to_follow(store, settings, items)
        return {
            "users": users,
            "items": items,
            "ratings": ratings,
            "bytes a rating: everything but vectors and models": imported / ratings,
            "bytes of a user's published vectors": vectors / users,
            "bytes of a change in the feed": _freed(client, "*}:feed") / _CHANGES,
            "bytes of an item with no attributes": _freed(client, "*{items}*") / items,
            "bytes of an item in a worker, besides the model": in_worker / items,
            "bytes of a model, for each item": model.size / items,
            "µs for a worker to follow one change": following / _CHANGES * 1e6,
        }


def _used(client: Any) -> int:
    """Without the buffers of connections and of the log, which are not data."""
    memory = client.info("memory")
    return int(memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"])


def _freed(client: Any, pattern: str) -> int:
    keys, before = client.keys(pattern), _used(client)
    for start in range(0, len(keys), 100):
        client.delete(*keys[start : start + 100])
    return before - _used(client)


def _bytes_of_a_replica(store: Store) -> int:
    tracemalloc.start()
    replica = Replica(store)
    replica.sync()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def _seconds_to_follow(store: Store, settings: Settings, items: int) -> float:
    """Users rate an item each, and a worker that wrote none of that catches up."""
    writer, follower, draw = Replica(store), Replica(store), random.Random(0)
    writer.sync()
    follower.sync()
    ratings = (History.of([Record(draw.randrange(items), None, 4, now())]) for _ in range(_CHANGES))
    edits = {f"u{number}": adding(rating) for number, rating in enumerate(ratings)}
    StoreWriter(writer, settings.types).edit_users(edits)
    writer.sync()  # this compiles the kernels
    started = time.process_time()
    follower.sync()
    return time.process_time() - started


def _call_costs(users: int) -> Iterator[list[str]]:
    with _empty_store() as (store, _, client):
        ids = [f"u{number}" for number in range(users)]
        for start in range(0, users, 1_000):
            store.write_users([UserWrite(x, ABSENT, _HISTORY, None) for x in ids[start:][:1_000]])

        def writes(user_ids: list[str]) -> list[UserWrite]:
            revisions = zip(user_ids, store.revisions(user_ids).users, strict=True)
            return [UserWrite(each, at, _HISTORY, bytes(40)) for each, at in revisions]

        calls: list[tuple[Any, Callable[[list[str]], Sequence[Any]]]] = [
            (store.revisions, list),
            (store.read_users, list),
            (store.write_users, writes),
        ]
        for call, prepare in calls:
            costs = []
            for batch in BATCHES:
                count = min(batch * _CALLS, users // batch * batch)
                samples = (prepare(random.sample(ids, count)) for _ in range(_ROUNDS))
                costs.append(min(_cost(client, call, sample, batch) for sample in samples))
            cells = [f"{worker:,.0f} + {server:,.0f}" for worker, server, _ in costs]
            yield [call.__name__, f"{users:,}", f"{costs[0][2]:.0f}", *cells]


def _cost(
    client: Any, call: Callable[[Sequence[Any]], object], arguments: Sequence[Any], batch: int
) -> tuple[float, ...]:
    """Of one call: µs in this process, µs in Redis, and commands, those in scripts included."""

    def meters() -> Any:
        info = client.info()
        in_redis = info["used_cpu_sys"] + info["used_cpu_user"]
        return np.array([0, in_redis * 1e6, info["total_commands_processed"]])

    batches = [arguments[start : start + batch] for start in range(0, len(arguments), batch)]
    before, started = meters(), time.process_time()
    for each in batches:
        call(each)
    in_worker = (time.process_time() - started) * 1e6
    return tuple((meters() - before + [in_worker, 0, 0]) / len(batches))


if __name__ == "__main__":
    measure()
