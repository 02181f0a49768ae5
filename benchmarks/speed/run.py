"""Measure foldin beside its peers on the same cores, and print each figure beside its target.

Each part's figures are kept in benchmarks/data, and the table shows the latest of every part.
A ratio always comes from one run. Trained stores are kept there too, until --rebuild.
"""

import argparse
import platform
import sys
import time
import traceback
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import msgspec

from benchmarks import datasets
from benchmarks.speed import stores
from benchmarks.speed.plan import TINY, Plan
from benchmarks.speed.report import Report, Skipped, print_reports
from foldin.core.numeric.parallel import core_count

PARTS = [
    *("sgd", "implicit_als", "bias_svd", "training"),
    *("service", "large", "redis_memory", "start", "scaling", "selective_filter"),
    *("wide", "jobs", "pacing"),
]
"""Modules of this package, each with a `measure(plan, report)`."""


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    results = datasets.CACHE / ("tiny-results" if options.tiny else "results")
    results.mkdir(parents=True, exist_ok=True)
    plan = replace(TINY, plot=results / "throughput.svg") if options.tiny else Plan()
    chosen = {name: getattr(options, name) for name in ("stores", "rounds", "seconds")}
    plan = replace(plan, public_data=options.data, **{n: v for n, v in chosen.items() if v})

    sizes = {"medium": [plan.medium], "large": [plan.large]}
    for name in options.rebuild:
        for size in sizes.get(name, [*plan.below_large, *plan.described]):
            stores.forget(size)
    finished = [_run(part, plan, results / f"{part}.json") for part in options.only]
    print_reports({part: _saved(results / f"{part}.json") for part in PARTS})
    if not all(finished):
        raise SystemExit("A part failed. Any figures shown for it are from an earlier run.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="*", choices=PARTS, default=PARTS, help="with no part, only print")
    add("--stores", nargs="+", choices=Plan.stores)
    add("--rounds", type=int, help=f"of each comparison (default: {Plan.rounds})")
    add("--seconds", type=int, help=f"of a server's load in a round (default: {Plan.seconds})")
    add("--data", type=Path, help="the folder of public data sets, as for benchmarks.quality")
    add("--rebuild", nargs="+", choices=["medium", "large", "others"], default=[])
    add("--tiny", action="store_true", help="try the harness on tiny data; its figures are void")
    return parser


def _run(part: str, plan: Plan, file: Path) -> bool:
    """False if it failed, which does not stop the parts after it."""
    machine = f"{core_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    report, start = Report(f"{time.strftime('%Y-%m-%d %H:%M')}, {machine}"), time.monotonic()
    print(f"Measuring {part}", file=sys.stderr)
    try:
        import_module(f"benchmarks.speed.{part}").measure(plan, report)
    except Skipped as reason:
        print(f"Skipping {part}: {reason}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
        return False
    else:
        file.write_bytes(msgspec.json.encode(report))
        print(f"Measured {part} in {time.monotonic() - start:.0f} s", file=sys.stderr)
    return True


def _saved(file: Path) -> Report | None:
    return msgspec.json.decode(file.read_bytes(), type=Report) if file.exists() else None
