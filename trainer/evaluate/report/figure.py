"""A chart as data. The page's script gives it its colours, and has Plotly draw it."""

from html import escape
from typing import Any, NamedTuple

Trace = dict[str, Any]


class Figure(NamedTuple):
    title: str
    caption: str
    views: dict[str, list[Trace]]
    """The reader chooses among them, if there are several."""
    layout: dict[str, Any]


def axes(x: str, y: str, **x_options: object) -> dict[str, Any]:
    return {"xaxis": {"title": {"text": x}, **x_options}, "yaxis": {"title": {"text": y}}}


def label(text: str, length: int = 70) -> str:
    """Shorten and escape text for Plotly, which reads tags and entities in labels."""
    return escape(text if len(text) <= length else text[: length - 1] + "…", quote=False)
