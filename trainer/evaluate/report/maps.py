"""Items and users in two dimensions, by t-SNE of their taste vectors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from foldin.core.data.attributes import TIMES, Attributes
from foldin.core.data.history import History
from foldin.core.data.user import User
from foldin.core.model.profile import fold_in
from foldin.core.numeric.arrays import Array, Codes, Floats, Longs
from foldin.core.numeric.linalg import unit
from foldin.trainer.evaluate.evaluation import Evaluation
from foldin.trainer.evaluate.report.figure import Figure, Trace, label

_POINTS, _FEWEST_POINTS = 1_000, 10
_COLOURINGS, _COLOURS = 5, 9
_TITLES_PER_USER = 3
_HIDDEN_AXES = {"xaxis": {"visible": False}, "yaxis": {"visible": False}, "hovermode": "closest"}

_OTHER = -1


class Colouring(NamedTuple):
    categories: list[str]
    places: Longs
    """Each point's place among the categories, which picks its colour. Rare ones are `_OTHER`."""


def maps(evaluation: Evaluation) -> list[Figure]:
    model, catalogue = evaluation.model, evaluation.holdout.past.catalogue
    popularity = model.popularity * catalogue.present()[: len(model.popularity)]
    order = np.argsort(-popularity, kind="stable").astype(np.int32)
    codes = order[: min(_POINTS, np.count_nonzero(popularity))]
    if len(codes) < _FEWEST_POINTS:
        return []
    colourings = _colourings([catalogue.items[code].attributes for code in codes.tolist()])
    caption = f"The {len(codes):,} most popular items. Those with the same fans lie close together."
    vectors = unit(model.als.item_factors.take(codes))
    items = _map("Map of items", caption, vectors, _titles(evaluation, codes), colourings)
    return [items, *_user_map(evaluation, codes, colourings)]


def _user_map(
    evaluation: Evaluation, codes: Codes, item_colourings: dict[str, Colouring]
) -> Iterator[Figure]:
    """A t-SNE map of users. It has no ids, since a report gets passed around."""
    past = evaluation.holdout.past
    rows = np.random.default_rng(0).permutation(np.flatnonzero(past.histories.lengths))[:_POINTS]
    if len(rows) < _FEWEST_POINTS:
        return
    types = frozenset(past.types.by_name)
    users = [User(History(past.histories[row], types), past.user_attributes[row]) for row in rows]
    profiles = [fold_in(evaluation.model, user, past.types) for user in users]
    liked = [each.items[each.affinity > 0] for each in profiles]
    likes = np.array([np.isin(codes, items) for items in liked], np.float32)
    colourings = _colourings([user.attributes for user in users]) | {
        f"taste in {name}": _leanings(likes, colouring)
        for name, colouring in item_colourings.items()
    }
    texts = ["<br>".join(_titles(evaluation, items[-_TITLES_PER_USER:])) for items in liked]
    caption = f"{len(users):,} users, drawn at random. Hover to see the last items that one liked."
    vectors = np.array([profile.taste for profile in profiles])
    yield _map("Map of users", caption, vectors, texts, colourings)


def _titles(evaluation: Evaluation, codes: Codes) -> list[str]:
    items = (evaluation.holdout.past.catalogue.items[code] for code in codes.tolist())
    return [label(item.attributes.get("title") or item.item_id) for item in items]


def _colourings(described: Sequence[Attributes]) -> dict[str, Colouring]:
    """Colour items by the attributes whose commonest values cover the most items.

    A list counts by its first value.
    """
    found = {}
    for name in sorted({name for each in described for name in each} - {"title", *TIMES}):
        values = [_category(each.get(name)) for each in described]
        counts = Counter(filter(None, values)).most_common(_COLOURS)
        common = sorted(value for value, count in counts if count > 1)
        if len(common) > 1:
            places = [common.index(value) if value in common else _OTHER for value in values]
            found[name] = Colouring(common, np.array(places))
    best = sorted(found, key=lambda name: np.count_nonzero(found[name].places == _OTHER))
    return {name: found[name] for name in best[:_COLOURINGS]}


def _category(value: object) -> str | None:
    if isinstance(value, list | tuple) and value:
        value = value[0]
    return str(value) if isinstance(value, str | bool) else None


def _leanings(likes: Array, colouring: Colouring) -> Colouring:
    """For each user (a row of `likes`), the category that they like most beyond the average."""
    counts = likes @ (colouring.places[:, None] == np.arange(len(colouring.categories)))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    best = (shares - shares.mean(axis=0)).argmax(axis=1)
    return Colouring(colouring.categories, np.where(counts.any(axis=1), best, _OTHER))


def _map(
    title: str, caption: str, vectors: Floats, texts: list[str], colourings: dict[str, Colouring]
) -> Figure:
    with threadpool_limits(1):  # threads would vary the sums, and so the picture
        tsne = TSNE(
            perplexity=min(30, len(vectors) / 4), max_iter=500, init="random", random_state=0
        )
        positions = tsne.fit_transform(vectors).astype(float).round(2)

    def trace(colouring: Colouring, place: int) -> Trace:
        points = np.flatnonzero(colouring.places == place)
        return {
            "name": "other" if place == _OTHER else label(colouring.categories[place], 24),
            "x": positions[points, 0].tolist(),
            "y": positions[points, 1].tolist(),
            "text": [texts[point] for point in points],
            "mode": "markers",
            "hoverinfo": "text",
            "meta": place,
        }

    plain = {"": Colouring([], np.full(len(texts), _OTHER))}
    views = {
        name: [trace(colouring, place) for place in np.unique(colouring.places).tolist()]
        for name, colouring in (colourings or plain).items()
    }
    return Figure(title, caption, views, _HIDDEN_AXES)
