import numpy as np

from foldin.core.data.history import History, Record
from foldin.core.data.interests import affinities, interests_of
from foldin.core.numeric.rows import Rows
from tests.worlds import TYPES


def interest(*events):
    """Of one item, from ratings, event types, and (type, value) pairs, oldest first."""
    pairs = [
        each if isinstance(each, tuple) else (each, None) if isinstance(each, str) else (None, each)
        for each in events
    ]
    history = History.of(Record(0, *pair, time) for time, pair in enumerate(pairs, 1))
    return interests_of(Rows.single(history.records), TYPES).entries


def affinity(*events):
    return affinities(interest(*events), 3.0, 1.0)[0]


def test_event_types_draw_by_their_weights():
    drawn = [
        affinity(kind) for kind in ("dislike", "impression", "view", "click", "like", "purchase")
    ]
    assert drawn == sorted(set(drawn))
    assert drawn[1] == 0


def test_repeats_and_values_add_with_diminishing_returns():
    gains = np.diff([affinity(*["click"] * times) for times in (1, 2, 3, 4)])
    assert (gains > 0).all()
    assert (np.diff(gains) < 0).all()
    assert affinity(("click", 3)) == affinity("click", "click", "click")
    assert affinity(("purchase", 1e30)) < 3 * affinity("purchase")


def test_low_ratings_push_away_and_high_ones_draw():
    assert affinity(1) < 0 < affinity(2.5) < affinity(3) == 1 < affinity(5)
    assert affinity("purchase", 1) < 0


def test_the_last_word_counts():
    assert affinity("purchase", "dislike") < 0 < affinity("dislike", "click")
    assert affinity(("purchase", 2), ("purchase", -2)) == 0


def test_impressions_count_as_ignored_only_since_the_last_action():
    (summary,) = interest("impression", "impression", "view", "impression")
    assert (summary["ignored"], summary["seen"]) == (1, False)
