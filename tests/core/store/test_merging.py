"""Merges from several workers, interleaved call by call with each other, writes and deletes."""

import threading
import uuid
from queue import SimpleQueue

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from foldin.core.data.event_types import EventTypes
from foldin.core.data.history import History, Record
from foldin.core.data.user import User
from foldin.core.store.merging import try_merge
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, adding

NAMES = "abc"
names = st.sampled_from(NAMES)
round_counts = st.sampled_from([1, 3, 16])


def writer_of(store):
    return StoreWriter(Replica(store), EventTypes())


def purchase(item):
    return adding(History.of([Record(item, "purchase", None, 1, "one-id-for-all")]))


def items_of(store, user_ids):
    users = [User.unpack(each.document) for each in store.read_users(user_ids)]
    return [user.history.records["item"].tolist() for user in users]


class SteppedMerge:
    """A worker's merge, which stands for its store too, and makes one call to it at each step."""

    def __init__(self, store, user_id, visitor_id):
        self._store, self._go, self._paused = store, SimpleQueue(), SimpleQueue()
        self.is_done = False
        threading.Thread(target=self._run, args=(user_id, visitor_id), daemon=True).start()
        self._paused.get()

    def __getattr__(self, name):
        self._paused.put(False)
        self._go.get()
        return getattr(self._store, name)

    def _run(self, user_id, visitor_id):
        try:
            while not try_merge(self, writer_of(self), user_id, visitor_id):
                pass
            self._paused.put(True)
        except Exception as error:
            self._paused.put(error)

    def step(self):
        if not self.is_done:
            self._go.put(None)
            self.is_done = self._paused.get()
            assert isinstance(self.is_done, bool), self.is_done

    def finish(self):
        while not self.is_done:
            self.step()


class Merges(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        self.store, self.writer, self.merges = store, writer_of(store), []
        self.ids = {name: uuid.uuid4().hex for name in NAMES}
        self.written, self.owed, self.gone = 0, set(), set()
        for name in NAMES:
            self.write(name)

    def held(self):
        return {item for items in items_of(self.store, [*self.ids.values()]) for item in items}

    @rule(name=names)
    def write(self, name):
        self.written += 1
        self.writer.edit_users({self.ids[name]: purchase(self.written)})
        self.owed.add(self.written)

    @rule(name=names)
    def delete(self, name):
        (items,) = items_of(self.store, [self.ids[name]])
        self.writer.edit_users({self.ids[name]: lambda _: None})
        self.owed -= set(items)
        if all(merge.is_done for merge in self.merges):  # one under way counts as earlier
            self.gone |= set(items) - self.held()

    @rule(order=st.permutations(NAMES))
    def start_merge(self, order):
        self.merges.append(SteppedMerge(self.store, self.ids[order[0]], self.ids[order[1]]))

    @rule(order=st.permutations(NAMES), size=st.integers(2, 3), rounds=round_counts)
    def start_ring_of_merges(self, order, size, rounds):
        ids = [self.ids[name] for name in order[:size]]
        self.merges += [SteppedMerge(self.store, ids[n - 1], ids[n]) for n in range(size)]
        self.step_all(rounds)

    @rule(turns=st.lists(st.integers(0, 2), min_size=1, max_size=12))
    def step(self, turns):
        running = [merge for merge in self.merges if not merge.is_done]
        for turn in turns if running else ():
            running[turn % len(running)].step()

    @rule(rounds=round_counts)
    def step_all(self, rounds):
        for merge in self.merges * rounds:
            merge.step()

    @invariant()
    def nothing_is_lost_doubled_or_revived(self):
        assert self.owed <= self.held()
        assert not self.gone & self.held()
        for items in items_of(self.store, [*self.ids.values()]):
            assert len(items) == len(set(items))

    def teardown(self):
        for merge in self.merges:
            merge.finish()
        self.nothing_is_lost_doubled_or_revived()


def test_merges_writes_and_deletes_in_any_order_lose_nothing(store):
    seeded = hypothesis.settings(
        max_examples=30, stateful_step_count=12, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(lambda: Merges(store), settings=seeded)


@pytest.mark.parametrize("lead", range(5))
def test_crossed_merges_leave_one_user_with_both_histories(store, lead):
    writer_of(store).edit_users({"a": purchase(1), "b": purchase(2)})
    first, second = SteppedMerge(store, "a", "b"), SteppedMerge(store, "b", "a")
    for merge in [first] * lead + [second, first] * 15:
        merge.step()
    first.finish()
    second.finish()
    assert sorted(map(sorted, items_of(store, ["a", "b"]))) == [[], [1, 2]]
