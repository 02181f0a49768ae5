"""Puts the tables, the figures, and the script and style that they need, into one page."""

import hashlib
from base64 import b64encode
from html import escape
from importlib.metadata import distribution
from pathlib import Path

import msgspec

from foldin.trainer.evaluate.evaluation import HEAVY_FROM, Evaluation
from foldin.trainer.evaluate.report.charts import SYSTEMS, charts
from foldin.trainer.evaluate.report.figure import Figure
from foldin.trainer.evaluate.report.maps import maps
from foldin.trainer.validation.metrics import Metrics

_GROUPS = {
    "all": "All users",
    "new": "New since training",
    "light": f"Under {HEAVY_FROM} records",
    "heavy": f"{HEAVY_FROM} or more records",
}
_LIST_METRICS = {
    "ndcg": ("NDCG", "how high the liked items stand; 1 is a perfect list"),
    "hit_rate": ("Hit rate", "the share of lists with a liked item"),
    "precision": ("Precision", "the share of a list that was liked"),
    "recall": ("Recall", "the share of the liked items that was listed"),
    "serendipity": ("Serendipity", "precision, counting only what popularity did not list"),
    "diversity": ("Diversity", "how unlike a list's items are"),
    "coverage": ("Coverage", "the share of the catalogue that was in any list"),
}
_RATING_METRICS = {
    "rmse": ("RMSE", "the root mean square error; lower is better"),
    "mae": ("MAE", "the mean absolute error; lower is better"),
}


def report_page(evaluation: Evaluation, lead: str) -> str:
    """The report as one HTML page that needs no other file. `lead` says what was held out."""
    summary = {_GROUPS[group]: systems for group, systems in evaluation.summary().items()}
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    style, *scripts = (
        Path(__file__).with_name("page.css").read_text("utf-8"),
        Path(str(plotly)).read_text("utf-8"),
        Path(__file__).with_name("page.js").read_text("utf-8"),
    )
    allowed = " ".join(map(_fingerprint, scripts))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none';
  script-src {allowed}; style-src {_fingerprint(style)} {_fingerprint("")}">
<title>Evaluation · foldin</title>
<style>{style}</style>
<main>
<header><h1>How well foldin recommends</h1><p>{escape(lead)}</p></header>
{_table(f"Lists of {evaluation.k}", summary, "users", _LIST_METRICS)}
{_table("Predicted ratings", summary, "ratings", _RATING_METRICS)}
<div class="charts">{"".join(map(_figure, charts(evaluation)))}</div>
<div class="maps">{"".join(map(_figure, maps(evaluation)))}</div>
</main>
{"".join(f"<script>{script}</script>" for script in scripts)}
</html>
"""


def _fingerprint(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _table(
    title: str,
    summary: dict[str, dict[str, Metrics]],
    counted: str,
    columns: dict[str, tuple[str, str]],
) -> str:
    def row(group: str, system: str, metrics: Metrics) -> str:
        cells = "".join(f"<td>{_estimate(metrics, name)}" for name in columns)
        if system == "foldin":
            return f'<tr class="own"><th>{group}<th>foldin{cells}<td>{metrics[counted]:,}'
        return f"<tr><td><th>{SYSTEMS[system]}{cells}<td>"

    rows = "\n".join(
        row(group, system, metrics)
        for group, systems in summary.items()
        for system, metrics in systems.items()
        if counted in metrics
    )
    if not rows:
        return ""
    names = "".join(f"<th>{name}" for name, _ in columns.values())
    meanings = " ".join(f"<b>{name}</b>: {meaning}." for name, meaning in columns.values())
    return f"""<section><h2>{title}</h2>
<div class="scroller" tabindex="0"><table>
<thead><tr><th>Who<th>System{names}<th>{counted.title()}<tbody>{rows}
</table></div><p>{meanings} ± is the standard error.</p></section>"""


def _estimate(metrics: Metrics, name: str) -> str:
    error = metrics.get(f"{name}_error")
    return f"{metrics[name]:.4f}" + ("" if error is None else f"<br><small>±{error:.4f}</small>")


def _figure(figure: Figure) -> str:
    # As an escape, "<" cannot end the script element, whatever a title holds.
    data = msgspec.json.encode([list(figure.views.values()), figure.layout]).decode()
    data = data.replace("<", "\\u003c")
    options = "".join(f"<option>{escape(name)}</option>" for name in figure.views if name)
    return f"""<section aria-label="{figure.title}">
{options and f"<label>Colour by <select>{options}</select></label>"}
<h2>{figure.title}</h2><p>{figure.caption}</p>
<div class="plot" role="img" aria-label="{figure.title}"></div>
<script type="application/json">{data}</script></section>"""
