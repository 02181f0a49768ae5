"""The peers' columns. Each is a grid of settings, of which the best on the test figure counts."""

from collections.abc import Mapping, Sequence
from functools import partial

from benchmarks.quality.list_peers import Ease, ImplicitAls, Popularity
from benchmarks.quality.rating_peers import MyFm, SurpriseSvd
from benchmarks.score import Recommender

Columns = Mapping[str, Sequence[Recommender]]

_svd = partial(SurpriseSvd, rescaled=True)

RATING_PEERS: Columns = {
    "Surprise": [SurpriseSvd()],
    "Surprise, tuned": [
        _svd(factors=50, epochs=50, learning_rate=0.01, regularization=0.08, initial_spread=0.02),
        _svd(factors=150, epochs=80, learning_rate=0.01, regularization=0.08, initial_spread=0.02),
    ],
    "myFM": [MyFm()],
}

# With over ten thousand ratings an item, Jester needs fewer epochs and smaller steps.
# myFM's sampling takes minutes at that size, and is left out.
JESTER_PEERS: Columns = {
    "Surprise": [SurpriseSvd()],
    "Surprise, tuned": [
        SurpriseSvd(learning_rate=0.002, regularization=0.1),
        _svd(factors=50, epochs=25, learning_rate=0.015, regularization=0.04),
    ],
}

LIST_PEERS: Columns = {
    "popularity": [Popularity(), Popularity(liked_only=True)],
    "implicit": [ImplicitAls()],
    "implicit, tuned": [
        ImplicitAls(),
        ImplicitAls(liked_only=True, factors=32, regularization=100.0, alpha=5.0),
        ImplicitAls(liked_only=True, factors=64, regularization=10.0),
        ImplicitAls(factors=128, regularization=30.0, alpha=5.0),
    ],
    "EASE, tuned": [
        Ease(regularization=50.0),
        Ease(liked_only=True, regularization=200.0),
        Ease(regularization=2000.0),
    ],
}
