"""The service on the large data, with SQLite and default settings.

A worker cannot keep a million users hot. They are drawn uniformly from all, so most are cold.

- Throughput is measured as in `service.py`, after a longer warm-up that fills the worker's memory.
- Recall is the share of the served top 10 that the same pipeline also gives with exact search.
  Other signals retrieve many of the same items, so the search's own top 10 is checked too.
- Half load is half the rate just measured, from the open-loop client of `paced.py`. The empty
  route at the same rate shows what the machine and that client add to any wait.
- The swap is under that load, to a version that the worker must first fetch from the store. That
  version is the same model with no published vectors, so every user is folded in afterwards.
  The waits are those from its activation until a second after it serves. Most of that time is the
  load, so the waits after it stand apart.
- Last, two workers start on the same store, to see whether they share the model's memory.
"""

import json
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.speed import baseline, memory, paced, servers, stores, wrk
from benchmarks.speed.connection import Connection
from benchmarks.speed.memory import Memory
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.servers import BASELINE, EMPTY, LOAD_HEADER, Server
from benchmarks.speed.stores import Place
from foldin.core.data.user import User
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.model import Model
from foldin.core.model.profile import fold_in
from foldin.core.numeric.sets import mask_of
from foldin.core.ranking.new_items import with_new_items
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query
from foldin.core.registry.registry import Registry
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica

_USERS_PER_ROUND = 100
"""For recall."""
_PATIENCE = 300


def measure(plan: Plan, report: Report) -> None:
    stores.need("wrk", "redis-server")
    size, wait = plan.large, partial(time.sleep, plan.rounds * plan.seconds)
    traffic = wrk.Traffic("/v1", size.users, size.items)
    with stores.trained(size) as place:
        exact, search_recall = _exact_lists(place, size.users, _USERS_PER_ROUND * plan.rounds)
        copy = publish_a_copy(place)
        with servers.foldin(place) as server:
            recall = _recall(server, exact)
            wrk.measure(server.port, traffic, 3 * plan.rounds * plan.seconds, seed=0)
            with baseline.serving(size) as peers:
                empty = peers.pop(EMPTY)
                loads = servers.load(peers | {"foldin": server}, size, plan)
                half, peers_half = loads.rate("foldin") / 2, loads.rate(BASELINE) / 2
                floor = paced.during(wait, empty, half, size.users)
                peer = paced.during(wait, peers[BASELINE], peers_half, size.users)
            steady = paced.during(wait, server, half, size.users)
            memories = {"one worker, after the load": Memory.of(server.pid)}
            swap = paced.during(lambda: swap_to(place, server, copy), server, half, size.users)
            after = paced.during(wait, server, half, size.users)
            memories["one worker, after the swap"] = Memory.of(server.pid)
            failed = len(steady.failures + swap.failures + after.failures) + server.degraded_lists()
        pair = _two_workers(place, traffic, plan.seconds)

    report.table(f"Top 10 over HTTP, one worker: {size}", LOAD_HEADER, loads.rows("reads"))
    all_waits = {
        "foldin": steady,
        "foldin, swapping": swap,
        "foldin, folding every user in": after,
        f"{EMPTY}, at foldin's rate": floor,
        f"{BASELINE}, at its own half load": peer,
    }
    report.table(
        f"Waits at half load, {half:,.0f} requests/s",
        ["server", "requests", "failed", "median, ms", "p99", "longest"],
        [
            [name, f"{len(waits.seconds):,}", f"{len(waits.failures):,}"]
            + [f"{waits.ms(percentile):,.1f}" for percentile in (50, 99, 100)]
            for name, waits in all_waits.items()
        ],
    )
    loaded, swapped = memories.values()
    memories |= {f"worker {number} of two": each for number, each in enumerate(pair, 1)}
    rows = [[name, *each.cells()] for name, each in memories.items()]
    report.table("Memory", ["process", *memory.HEADER], rows)

    report.ahead("top 10, users drawn from all", *loads.beside("foldin", BASELINE), goal=20)
    for what, found in {"the served lists": recall, "the search alone": search_recall}.items():
        report.holds(f"recall@10 of {what}", f"{found:.3f}", "0.98", found >= 0.98)
    report.under("p99 at half load", steady.ms(99), 5, "ms", peer.ms(99))
    report.holds("failed or degraded requests, a swap included", f"{failed:,}", "none", not failed)
    report.under("p99 during a swap", swap.ms(99), 15, "ms")
    report.under("a worker's memory, model included", loaded.resident, 2, "GB")
    report.under("its peak, through a start and a swap", swapped.peak, 2, "GB")
    copies = sum(each.model_share for each in pair) / max(each.model for each in pair)
    shared = len(pair) == 2 and copies < 1.1 and all(each.own < each.model for each in pair)
    report.holds("copies of the model in two workers", f"{copies:.2f}", "one", shared)


def _exact_lists(place: Place, users: int, count: int) -> tuple[dict[str, set[str]], float]:
    """Some users' lists with exact search, and the recall of the usual search for them."""
    with open_store(place.settings) as store:
        replica, registry = Replica(store), Registry(store, place.settings)
        replica.sync()
        version, arrays = registry.load("latest")
        chosen = np.random.default_rng(0).choice(users, count, replace=False)
        stored = store.read_users([f"u{user}" for user in chosen])
    model = Model.from_arrays(version.name, arrays)
    usual = model.als.item_factors
    table = ItemVectors(usual.trained)  # with no index, all are searched
    model = model.with_components(replace(model.als, item_factors=table))
    model, lists = with_new_items(model, replica.live), {}
    recalls = []
    for user in stored:
        known = User.unpack(user.document)
        profile = fold_in(model, known, place.settings.types, published=user.vector)
        page = rank(model, replica.live, Query("personalized", 10, profile))
        lists[user.user_id] = set(replica.live.catalogue.decode(page.items))
        if profile.has_taste:
            search = profile.directions.sum(axis=0), ~mask_of(profile.seen, len(table)), 10
            recalls.append(np.isin(usual.search(*search), table.search(*search)).sum() / 10)
    return lists, fmean(recalls)


def _recall(server: Server, exact: dict[str, set[str]]) -> float:
    with server.client() as client:
        served = {user: client.recommend(user)["items"] for user in exact}
    return fmean(item["item_id"] in exact[user] for user in exact for item in served[user])


def publish_a_copy(place: Place) -> str:
    """One more array gives it another checksum, so that it is another file to the worker."""
    with open_store(place.settings) as store:
        registry = Registry(store, place.settings)
        version, arrays = registry.load("latest")
        registry.activate(version.name)
        return registry.publish(arrays | {"copy": np.ones(1)}, version.info).name


def swap_to(place: Place, server: Server, version: str) -> None:
    with open_store(place.settings) as store:
        Registry(store, place.settings).activate(version)
    with closing(Connection(server.port)) as connection:
        _wait_until(lambda: json.loads(connection.call("/readyz"))["model"] == version)
    time.sleep(1)


def _two_workers(place: Place, traffic: wrk.Traffic, seconds: int) -> list[Memory]:
    with servers.foldin(place, "--workers", "2") as server, server.client() as client:
        _wait_until(lambda: client.overview()["traffic"]["workers"] == 2)
        wrk.measure(server.port, traffic, seconds, seed=0)
        return [each for each in map(Memory.of, memory.children_of(server.pid)) if each.model]


def _wait_until(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"the service kept us waiting for {_PATIENCE} s")
        time.sleep(0.1)
