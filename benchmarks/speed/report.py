"""What one part measured: tables of detail, and its verdict on each target."""

from typing import NamedTuple

import msgspec

from benchmarks.table import print_table


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


class Verdict(NamedTuple):
    what: str
    foldin: str
    peer: str
    ratio: str
    target: str
    met: bool


class Skipped(Exception):
    """A part lacks a program or some data. The message says how to get it."""


class Report(msgspec.Struct):
    measured: str
    """When, and on what."""
    tables: list[Table] = []
    verdicts: list[Verdict] = []

    def table(self, title: str, header: list[str], rows: list[list[str]]) -> None:
        self.tables.append(Table(title, header, rows))

    def ahead(self, what: str, ours: str, peer: str, ratio: float, goal: float) -> None:
        """`ratio` is above 1 where foldin is the better."""
        self.verdicts.append(
            Verdict(what, ours, peer, f"{ratio:.2f}×", f"{goal:g}×", bool(ratio >= goal))
        )

    def under(
        self, what: str, ours: float, limit: float, unit: str, peer: float | None = None
    ) -> None:
        beside = ("", "") if peer is None else (f"{figure(peer)} {unit}", f"{peer / ours:.2f}×")
        target = f"under {limit:g} {unit}"
        self.verdicts.append(
            Verdict(what, f"{figure(ours)} {unit}", *beside, target, bool(ours < limit))
        )

    def holds(self, what: str, ours: str, target: str, met: bool) -> None:
        self.verdicts.append(Verdict(what, ours, "", "", target, bool(met)))


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2}f}"


def print_reports(reports: dict[str, Report | None]) -> None:
    """By part, with None for one that has never run."""
    rows = []
    for part, report in reports.items():
        if report is None:
            rows.append([part, "", "", "", "", "", "not measured"])
            continue
        print(f"\n## {part}: {report.measured}")
        for table in report.tables:
            print_table(*table)
        rows += [[part, *each[:-1], "met" if each.met else "MISSED"] for each in report.verdicts]
    header = ["part", "what", "foldin", "peer", "foldin's lead", "target", ""]
    print_table("## Targets", header, rows)
