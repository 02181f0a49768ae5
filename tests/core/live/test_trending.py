import numpy as np
import pytest

from foldin.core.data.history import NO_HISTORY, History, Record
from foldin.core.live.change import describe_change
from foldin.core.live.live import Live
from foldin.core.live.trending import HALF_LIVES, Trending
from tests.worlds import TYPES


def history(items, time):
    return History.of(Record(item, None, 4.0, time) for item in items)


def write(live, before, after):
    live.apply(describe_change(before, after, TYPES, live.trending.popularity))


def counts(live):
    trending = live.trending
    return np.array([trending.counts[n, :10] * trending.scale(n) for n in range(len(HALF_LIVES))])


@pytest.fixture
def live():
    """2,000 users have each rated one of ten items."""
    live = Live()
    for time in range(1, 2001):
        write(live, NO_HISTORY, history([time % 10], time))
    return live


def test_a_count_halves_with_each_half_life_of_later_interactions(live):
    ages = np.arange(0, 2000, 10)
    expected = [(0.5 ** (ages / half_life)).sum() for half_life in HALF_LIVES]
    np.testing.assert_allclose(counts(live)[:, 0], expected, rtol=1e-4)


@pytest.mark.parametrize(("size", "cycles"), [(20, 200), (5000, 3)])
def test_filling_and_deleting_a_history_cannot_fade_everybody_elses_counts(live, size, cycles):
    before, junk = counts(live), history(range(100, 100 + size), 3000)
    for _ in range(cycles):
        write(live, NO_HISTORY, junk)
        write(live, junk, NO_HISTORY)
    assert (counts(live) > before / 3).all()


@pytest.mark.parametrize("others", [0, 500])
def test_adding_and_removing_neither_lifts_nor_sinks_an_item(live, others):
    without = history(range(100, 100 + others), 3000)
    with_it = without.merged(history([3], 3001))
    rated_again = with_it.merged(history([3], 3002))
    before = counts(live)
    for _ in range(50):
        write(live, without, with_it)
        write(live, with_it, rated_again)
        write(live, rated_again, without)
    np.testing.assert_allclose(counts(live), before, rtol=0.01)


def test_deleting_an_old_rating_leaves_what_is_trending_now(live):
    before = counts(live)
    write(live, history([1], -5), NO_HISTORY)
    np.testing.assert_allclose(counts(live)[0], before[0], rtol=1e-3)
    assert live.trending.popularity[1] == 199


def test_whole_numbers_in_a_snapshot_need_no_kernel_of_their_own():
    whole = dict.fromkeys(("clock", "origin", "owed"), np.array(0))
    loaded = Trending.from_arrays(Trending().to_arrays() | whole)
    assert {loaded.to_arrays()[name].dtype for name in whole} == {np.dtype(float)}


def test_a_snapshot_goes_on_counting_as_the_original_does(live):
    write(live, history([9], 1999), NO_HISTORY)
    restored = Live(trending=Trending.from_arrays(live.trending.to_arrays()))
    for each in (live, restored):
        write(each, history([0], 2000), NO_HISTORY)
        write(each, NO_HISTORY, history([1, 2, 3], 2001))
    np.testing.assert_array_equal(counts(restored), counts(live))
