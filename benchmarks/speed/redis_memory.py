"""What a rating costs in Redis, as `benchmarks.footprint` measures it on slices of the data."""

from benchmarks import footprint
from benchmarks.speed import stores
from benchmarks.speed.plan import Plan
from benchmarks.speed.report import Report


def measure(plan: Plan, report: Report) -> None:
    stores.need("redis-server")
    columns = {name: footprint.sizes_of(size) for name, size in footprint.SLICES.items()}
    labels = list(next(iter(columns.values())))
    rows = [[label, *(f"{each[label]:,.0f}" for each in columns.values())] for label in labels]
    report.table("Redis, filled with slices of the synthetic data", ["", *columns], rows)
    (of_a_rating,) = (label for label in labels if label.startswith("bytes a rating"))
    for name, figures in columns.items():
        report.under(f"a rating in Redis, vectors aside, {name}", figures[of_a_rating], 50, "bytes")
