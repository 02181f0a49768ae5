"""Top-10 lists over HTTP on the medium data: foldin beside the servers of `baseline_app.py`.

Each server is one uvicorn worker, on the same cores as wrk and its store. They take short turns,
and a ratio is the median over the rounds. Users are drawn uniformly, and a failed request voids the
run. foldin has its default settings. Every Redis syncs each write to disk.

- Hot users: each user has been asked for once before the clock starts.
- Cold users: the hot users' memory is cut to 1 MB, so that nearly every request goes to the store.
- One in ten a rating: as for hot users, but a tenth of the requests post a rating.
- Ratings only: durable single writes from 64 connections, where the others have 32.

The baseline keeps no user in memory, so its one figure for reads stands beside the first two.
"""

from contextlib import ExitStack

from benchmarks.speed import baseline, freshness, servers, stores, wrk
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.servers import ALL_COLD, BASELINE, EMPTY, LOAD_HEADER, Server


def measure(plan: Plan, report: Report) -> None:
    stores.need("wrk", "redis-server")
    size = plan.medium
    with ExitStack() as stack, ExitStack() as only_for_reads:

        def start(within: ExitStack, kind: str, settings: dict[str, str]) -> Server:
            place = within.enter_context(stores.trained(size, kind))
            return within.enter_context(servers.foldin(place, env=settings))

        peers = stack.enter_context(baseline.serving(size))
        hot = {f"foldin, {kind}": start(stack, kind, {}) for kind in plan.stores}
        cold = {f"foldin, {k}, cold": start(only_for_reads, k, ALL_COLD) for k in plan.stores}
        for server in hot.values():
            wrk.visit(server.port, size.users)
        reads = servers.load(peers | hot | cold, size, plan)
        held = {name: _hot_users(server) for name, server in (hot | cold).items()}
        degraded = sum(server.degraded_lists() for server in cold.values())
        only_for_reads.close()

        # Writes come last, so that all reads meet the same histories.
        writers = {BASELINE: peers[BASELINE]} | hot
        mixed = servers.load(writers, size, plan, write_share=0.1)
        waits = freshness.measure(writers, plan)
        writes = servers.load({EMPTY: peers[EMPTY]} | writers, size, plan, write_share=1)
        degraded += sum(server.degraded_lists() for server in hot.values())

    rows = reads.rows("reads") + mixed.rows("one in ten a rating") + writes.rows("ratings only")
    report.table(f"Top 10 over HTTP, one worker: {size}", LOAD_HEADER, rows)
    rows = [[name, f"{users:,}"] for name, users in held.items()]
    report.table("Users in memory after the reads", ["server", "users"], rows)
    for name in hot:
        report.ahead(f"{name}: top 10, hot users", *reads.beside(name, BASELINE), goal=2)
        report.ahead(f"{name}: top 10, cold users", *reads.beside(f"{name}, cold", BASELINE), 1)
        report.ahead(f"{name}: top 10, one in ten a rating", *mixed.beside(name, BASELINE), 1)
        report.ahead(f"{name}: durable single writes", *writes.beside(name, EMPTY), goal=0.5)
    waits.add_to(report)
    report.holds("degraded lists in all of this", f"{degraded:,}", "none", not degraded)


def _hot_users(server: Server) -> int:
    with server.client() as client:
        return int(client.overview()["traffic"]["hot_users"])
