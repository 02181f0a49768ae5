"""Every command, once, on the stores of `wide.py`, while the service runs on the same store.

The stall is the longest wait of a bystander, who asks the service for 50 plain lists a second.
Any list that the service answers without its store counts as degraded.
The restore goes to an empty store of the same kind. `demo` and `tune` repeat these same steps.
"""

from functools import partial
from pathlib import Path

from benchmarks import synth
from benchmarks.datasets import Size
from benchmarks.score import INSTALLED_COMMAND
from benchmarks.speed import servers, stores
from benchmarks.speed.bystander import bystander
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report
from benchmarks.speed.training import Cost, cost_of
from benchmarks.speed.wide import arrow


def measure(plan: Plan, report: Report) -> None:
    header = ["command", "seconds", "CPU seconds", "peak memory, MB", "stall, ms", "degraded"]
    sizes = " → ".join(map(str, plan.described))
    for kind in plan.stores:
        small, larger = (_figures(size, kind) for size in plan.described)
        rows = [[name, *map(arrow, small[name], larger[name], strict=True)] for name in small]
        report.table(f"Every command on {kind}: {sizes}", header, rows)


def _figures(size: Size, kind: str) -> dict[str, list[float]]:
    figures, costs = {}, list[Cost]()
    with (
        stores.trained(size, kind, described=True) as place,
        stores.empty(kind) as spare,
        servers.foldin(place) as server,
        bystander(server.port, pause=0.02) as longest_wait,
    ):

        def run(arguments: list[object]) -> None:
            costs.append(cost_of(INSTALLED_COMMAND, *arguments, env=place.env))

        for name, arguments in _commands(size, place.folder, spare.store).items():
            before = server.degraded_lists()
            stall = longest_wait(partial(run, arguments))
            seconds, cpu_seconds, peak_bytes = costs[-1]
            figures[name] = [
                seconds,
                cpu_seconds,
                peak_bytes / 1e6,
                stall,
                server.degraded_lists() - before,
            ]
    return figures


def _commands(size: Size, folder: Path, spare_store: str) -> dict[str, list[object]]:
    ratings, items = folder / "ratings.csv", folder / "items.jsonl"
    synth.write(ratings, size.users, size.items, size.ratings // 10, seed=1)
    synth.write_items(items, size.items, seed=1)
    return {
        "recommend USER": ["recommend", "u0"],
        "recommend --all": ["recommend", "--all", "--out", folder / "lists.csv"],
        "export": ["export", folder / "export"],
        "import: restore": ["import", folder / "export", "--store", spare_store],
        "evaluate --report": ["evaluate", "--report", folder / "report.html"],
        "import: a tenth more ratings": ["import", ratings],
        "import --items: all change": ["import", "--items", items],
        "train": ["train"],
        "models": ["models"],
        "activate": ["activate", "v2"],
        "rollback": ["rollback"],
    }
