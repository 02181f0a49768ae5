import numpy as np

from foldin.core.data.history import NO_HISTORY, History, Record
from foldin.core.live.change import EARLY_POSITIVES, Positive, describe_change
from foldin.core.live.live import Live
from tests.worlds import TYPES

WELL_KNOWN = np.full(10, EARLY_POSITIVES, np.float32)
RATED = History.of([Record(1, None, 4, 1), Record(2, None, 5, 2), Record(3, "impression", None, 3)])


def change_by(*records, popularity=WELL_KNOWN):
    return describe_change(RATED, RATED.merged(History.of(records)), TYPES, popularity)


def test_a_first_positive_comes_with_the_number_of_earlier_ones():
    change = change_by(Record(4, None, 3, 9))
    assert (change.added, change.earlier) == ([Positive(4, 3, 9)], 2)
    assert not (change.removed or change.shown or change.context)


def test_a_second_rating_moves_the_positive_and_a_click_on_it_changes_nothing():
    change = change_by(Record(1, None, 3, 9))
    assert (change.removed, change.added, change.earlier) == ([(1, 1)], [Positive(1, 3, 9)], 1)
    assert change_by(Record(1, "click", None, 9)) is None


def test_an_item_is_shown_to_a_user_only_once():
    impressions = [Record(item, "impression", None, 9 + n) for n, item in enumerate([3, 4, 4, 1])]
    assert change_by(*impressions).shown == [4, 1]


def test_only_a_positive_for_a_new_item_brings_its_context():
    assert change_by(Record(4, None, 3, 9), popularity=WELL_KNOWN - 1).context
    assert change_by(Record(10, None, 3, 9)).context


def test_changes_applied_together_count_as_they_do_one_by_one():
    random, histories, changes = np.random.default_rng(0), [NO_HISTORY] * 60, []
    for time in range(600):
        user, item = random.integers([60, 8])
        kind = [None, None, "impression"][time % 3]
        before = histories[user]
        histories[user] = before.merged(History.of([Record(item, kind, 4, time)]))
        changes += filter(None, [describe_change(before, histories[user], TYPES, WELL_KNOWN - 1)])
    together, one_by_one = Live(), Live()
    together.apply(*changes)
    for change in changes:
        one_by_one.apply(change)

    assert together.early_positives == one_by_one.early_positives != {}
    for name in ("popularity", "impressions", "counts"):
        counted = (getattr(live.trending, name)[..., :8] for live in (together, one_by_one))
        np.testing.assert_allclose(*counted, rtol=1e-5)
