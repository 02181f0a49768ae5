"""How training went, who gets good lists, and how far they lean to what is popular."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from foldin.core.numeric.arrays import Codes
from foldin.trainer.evaluate.evaluation import Evaluation, Outcome
from foldin.trainer.evaluate.report.figure import Figure, Trace, axes

SYSTEMS = {"foldin": "foldin", "popularity": "popularity", "bias_only": "biases alone"}

_LENGTHS = {0: "0", 1: "1–4", 5: "5–19", 20: "20–49", 50: "50–199", 200: "200+"}
_FAME = {0.01: "top 1%", 0.05: "1–5%", 0.2: "5–20%", 0.5: "20–50%", 1: "the rest"}


def charts(evaluation: Evaluation) -> list[Figure]:
    """The charts for which the evaluation has data."""
    return [*_by_history(evaluation), *_popularity_bias(evaluation), *_learning_curve(evaluation)]


def _by_history(evaluation: Evaluation) -> Iterator[Figure]:
    bins: dict[int, list[Outcome]] = defaultdict(list)
    for outcome in evaluation.outcomes:
        bins[max(start for start in _LENGTHS if start <= outcome.history_length)].append(outcome)
    measured = {_LENGTHS[start]: evaluation.measure(bins[start]) for start in sorted(bins)}

    def traces(metric: str, counted: str) -> Iterator[Trace]:
        for system, name in SYSTEMS.items():
            if found := {x: by[system] for x, by in measured.items() if metric in by[system]}:
                yield {
                    "name": name,
                    "x": list(found),
                    "y": [float(each[metric]) for each in found.values()],
                    "hovertext": [f"{each[counted]:,} {counted}" for each in found.values()],
                    "yhoverformat": ".3f",
                }

    length = "records in the user's history"
    if lists := [{**trace, "type": "bar"} for trace in traces("ndcg", "users")]:
        caption = "Higher is better. Hover to see how many users a bar rests on."
        layout = axes(length, f"NDCG@{evaluation.k}", type="category")
        yield Figure("Lists by history length", caption, {"": lists}, layout)
    if ratings := list(traces("rmse", "ratings")):
        caption = "The error of predicted ratings. Lower is better."
        layout = axes(length, "RMSE", type="category")
        yield Figure("Ratings by history length", caption, {"": ratings}, layout)


def _popularity_bias(evaluation: Evaluation) -> Iterator[Figure]:
    listed = [outcome for outcome in evaluation.outcomes if outcome.lists]
    if not listed:
        return
    past = evaluation.holdout.past
    records = np.bincount(past.records["item"], minlength=len(past.catalogue))
    ranks = np.argsort(np.argsort(-records, kind="stable")) / past.catalogue.present().sum()
    bands = np.digitize(ranks, list(_FAME)[:-1])

    def bars(name: str, lists: list[Codes]) -> Trace:
        counts = np.bincount(bands[np.concatenate(lists)], minlength=len(_FAME))
        shares = 100 * counts / max(int(counts.sum()), 1)
        return {
            "type": "bar",
            "name": name,
            "x": list(_FAME.values()),
            "y": shares.round(1).tolist(),
        }

    traces = [
        bars("foldin", [outcome.lists["foldin"] for outcome in listed]),
        bars("popularity", [outcome.lists["popularity"] for outcome in listed]),
        bars("what users liked", [outcome.wanted for outcome in listed]),
    ]
    caption = "Where the listed items stand in the catalogue, beside what users went on to like."
    layout = axes(
        "items, by their number of records", "% of items listed or liked", type="category"
    )
    yield Figure("Popularity bias", caption, {"": traces}, layout)


def _learning_curve(evaluation: Evaluation) -> Iterator[Figure]:
    if not evaluation.curve:
        return
    errors = zip(("training", "validation"), zip(*evaluation.curve, strict=True), strict=True)
    traces = [{"name": name, "x0": 1, "y": rmse, "yhoverformat": ".4f"} for name, rmse in errors]
    caption = "The rating model under SGD. A validation error that rises means overfitting."
    yield Figure("Learning curves", caption, {"": traces}, axes("epoch", "RMSE, standardised"))
