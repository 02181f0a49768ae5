"""Formats rows as a table for a terminal."""

from collections.abc import Iterable


def table(rows: Iterable[Iterable[object]]) -> str:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def _cell(value: object) -> str:
    """Formats a value, without control characters that a terminal would act on."""
    text = "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return "".join(each if each.isprintable() else " " for each in text)
