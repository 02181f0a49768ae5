from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldin.core.data.history import MAX_RECORDS, NO_HISTORY, RECORD, History, Record
from foldin.core.data.records import NO_TIME
from foldin.core.data.user import User
from foldin.core.errors import InvalidInput

items, times = st.integers(0, 2), st.sampled_from([NO_TIME, 1, 2])
ratings = st.builds(Record, items, st.none(), st.sampled_from([-1.0, 0.0, 3.5]), times, st.none())
events = st.builds(
    Record,
    items,
    st.sampled_from(["click", "view"]),
    st.sampled_from([None, 2.0]),
    times,
    st.sampled_from([None, None, None, "a", "b"]),
)
batches = st.lists(st.tuples(st.lists(ratings | events, max_size=12), st.booleans()), max_size=4)
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def identity(event, add_up):
    value = event.value if add_up and not event.event_id else None
    return event.item, event.type, event.event_id or event.time, value


def plainly_merged(stored, new, add_up):
    newest = {}
    for row, record in enumerate(stored + new):
        if record.type is None and record.time >= newest.get(record.item, (row, record))[1].time:
            newest[record.item] = (stored.index(record) if record in stored else row, record)
    kept = [*newest.values(), *((row, each) for row, each in enumerate(stored) if each.type)]
    had, met = Counter(identity(each, add_up) for each in stored if each.type), Counter()
    for row, event in enumerate(new, len(stored)):
        if event.type:
            key = identity(event, add_up)
            met[key] += 1
            if met[key] > had[key] and (met[key] == 1 or (add_up and not event.event_id)):
                kept.append((row, event))
    return [record for _, record in sorted(kept, key=lambda each: (each[1].time, each[0]))]


@seeded
@given(batches)
def test_merging_agrees_with_plain_python(batches):
    history, expected = NO_HISTORY, []
    for new, add_up in batches:
        history = history.merged(History.of(new), add_up=add_up)
        expected = plainly_merged(expected, new, add_up)
        assert list(history) == expected


@seeded
@given(batches)
def test_a_repeated_batch_changes_nothing_even_after_packing(batches):
    history = NO_HISTORY
    for new, add_up in batches:
        history = User.unpack(User(history.merged(History.of(new), add_up=add_up)).pack()).history
        assert history.merged(History.of(new), add_up=add_up) is history


def test_the_newest_rating_wins_and_a_tie_goes_to_the_later_arrival():
    history = History.of([Record(1, None, 4, 10)])
    assert history.merged(History.of([Record(1, None, 2, 9)])) is history
    assert list(history.merged(History.of([Record(1, None, 0, 10)]))) == [Record(1, None, 0, 10)]


def test_equal_events_add_up_only_within_a_file():
    twice = History.of([Record(1, "purchase", None, 10)] * 2)
    assert len(NO_HISTORY.merged(twice)) == 1
    assert len(NO_HISTORY.merged(twice, add_up=True)) == 2


def test_keeping_some_records_keeps_their_event_ids():
    records = [Record(1, "click", None, 1, "a"), Record(2, "view", 3, 2, "b")]
    assert list(History.of(records).keeping(np.array([False, True]))) == records[1:]


def test_a_full_history_takes_a_changed_rating_but_no_more_records():
    records = np.zeros(MAX_RECORDS, RECORD)
    records["item"] = np.arange(MAX_RECORDS)
    assert len(History(records).merged(History.of([Record(0, None, 5, 1)]))) == MAX_RECORDS
    with pytest.raises(InvalidInput, match="100,000"):
        History(records).merged(History.of([Record(0, "click", None, 1)]))


def test_a_return_at_the_time_of_its_purchase_is_another_event():
    bought, returned = (History.of([Record(1, "purchase", value, 5)]) for value in (2, -2))
    both = bought.merged(returned)
    assert [record.value for record in both] == [2, -2]
    assert both.merged(returned) is both


def test_an_event_id_on_another_item_type_or_sign_is_another_event():
    records = [
        Record(1, "purchase", 1, 1, "a"),
        Record(2, "purchase", 1, 2, "a"),
        Record(1, "view", 1, 3, "a"),
        Record(1, "purchase", -1, 4, "a"),
    ]
    both = History.of(records[:1]).merged(History.of(records[1:]), add_up=True)
    assert list(both) == records
    assert both.merged(History.of([each._replace(time=9) for each in records])) is both


def test_the_oldest_impressions_and_views_make_room():
    old = [Record(0, name, None, time) for time, name in enumerate(["cart", "view", "impression"])]
    views = [Record(1, "view", None, time) for time in range(3, MAX_RECORDS)]
    new = [Record(2, "purchase", None, MAX_RECORDS), Record(2, None, 5, MAX_RECORDS)]
    full = History.of(old + views).merged(History.of(new))
    assert list(full) == [old[0], *views, *new]
    assert full.merged(History.of(old + views + new), add_up=True) is full


def test_too_many_views_with_no_time_are_added_once():
    views = History.of([Record(item, "view", None, NO_TIME) for item in range(MAX_RECORDS + 5)])
    full = NO_HISTORY.merged(views, add_up=True)
    assert len(full) == MAX_RECORDS
    assert full.merged(views, add_up=True) is full


@pytest.mark.parametrize("time", [5, NO_TIME])
def test_a_file_or_a_merge_keeps_a_purchase_that_differs_only_in_its_quantity(time):
    one, five = (History.of([Record(1, "purchase", value, time)]) for value in (1, 5))
    both = one.merged(five, add_up=True)
    assert [record.value for record in both] == [1, 5]
    assert both.merged(five, add_up=True) is both
