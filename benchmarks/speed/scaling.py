"""Throughput against the size of the catalogue, on SQLite, measured as in `service.py`.

Each size has as many users as items, and 30 ratings a user. A cold foldin and the baselines are
asked for all users. A hot foldin is asked only for the first 5,000, who have each had a list
before. Real traffic lies between foldin's two lines.
"""

from contextlib import ExitStack
from dataclasses import replace

from benchmarks.datasets import Size
from benchmarks.speed import baseline, servers, stores, wrk
from benchmarks.speed.plan import Plan
from benchmarks.speed.plot import log_log_svg
from benchmarks.speed.report import Report
from benchmarks.speed.servers import ALL_COLD, BASELINE, EMPTY, LOAD_HEADER, STATIC, Loads

HOT, COLD = "foldin, hot users", "foldin, cold users"
_HOT_USERS = 5_000


def measure(plan: Plan, report: Report) -> None:
    stores.need("wrk", "redis-server")
    short = replace(plan, rounds=plan.fits)
    loads = {size.items: _loads(size, short) for size in (*plan.below_large, plan.large)}
    rows = [row for items, each in loads.items() for row in each.rows(f"{items:,}")]
    report.table("Top 10 over HTTP, by catalogue size", ["items", *LOAD_HEADER[1:]], rows)
    lines = {
        name: {items: each.rate(name) for items, each in loads.items()}
        for name in (HOT, COLD, STATIC, BASELINE)
    }
    svg = log_log_svg(lines, "items in the catalogue", "top-10 lists a second, one worker")
    plan.plot.write_text(svg, encoding="utf-8")


def _loads(size: Size, plan: Plan) -> Loads:
    with ExitStack() as stack:
        rivals = stack.enter_context(baseline.serving(size))
        del rivals[EMPTY]
        place = stack.enter_context(stores.trained(size))
        for name, settings in {HOT: {}, COLD: ALL_COLD}.items():
            rivals[name] = stack.enter_context(servers.foldin(place, env=settings))
        hot_users = min(_HOT_USERS, size.users)
        rivals[HOT] = rivals[HOT]._replace(users=hot_users)
        wrk.visit(rivals[HOT].port, hot_users)
        return servers.load(rivals, size, plan)
