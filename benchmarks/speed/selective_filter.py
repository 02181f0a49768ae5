"""A filter that matches 12 items in a million, in one process, under a model of random vectors.

Each list has a filter that has not been met before, and is for a new user with 20 items.
"""

import time

import numpy as np

from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from foldin.core.catalogue.filter import parse_filter
from foldin.core.catalogue.item import Item
from foldin.core.data.event_types import EventTypes
from foldin.core.live.live import Live
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.item_vectors import ItemVectors
from foldin.core.model.model import NO_MODEL
from foldin.core.model.profile import seed_profile
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query

MATCHES = 12
_FACTORS, _HISTORY_LENGTH, _LISTS = 64, 20, 50


def lists_among(items: int) -> list[tuple[int, float]]:
    """The length of each list, and its seconds."""
    live, random, brands = Live(), np.random.default_rng(0), items // MATCHES
    described = (Item(str(n), 0, {"brand": f"b{n % brands}"}) for n in range(brands * MATCHES))
    live.catalogue.update(list(enumerate(described)), version=1)
    vectors = ItemVectors.of(random.standard_normal((items, _FACTORS), np.float32) / items**0.5)
    als = ImplicitAls(vectors.indexed(), np.eye(_FACTORS, dtype=np.float32), 6.0)
    model = NO_MODEL.with_components(als)

    lists = []
    for brand in range(_LISTS):
        history = random.integers(_LISTS, brands, _HISTORY_LENGTH, np.int32)  # of other brands
        start = time.perf_counter()
        where, profile = (
            parse_filter({"brand": f"b{brand}"}),
            seed_profile(model, history, EventTypes()),
        )
        page = rank(model, live, Query("personalized", 100, profile, where=where))
        lists.append((len(page.items), time.perf_counter() - start))
    return lists


def measure(plan: Plan, report: Report) -> None:
    lengths, seconds = np.array(lists_among(plan.large.items)).T
    found = f"{lengths.min():.0f}, in a median of {1000 * np.median(seconds):.1f} ms"
    what = f"a filter that matches {MATCHES} items of {plan.large.items:,}"
    report.holds(what, found, f"all {MATCHES}", lengths.min() == MATCHES)
