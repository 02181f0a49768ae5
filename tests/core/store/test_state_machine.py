"""Any sequence of calls leaves a store in the same state as a few dictionaries."""

from collections import Counter
from contextlib import ExitStack
from itertools import count

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from msgspec.structs import replace

from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, StoredUser, UserWrite
from foldin.core.store.opening import open_store

NAMES = ["a", "b", "7", "é {x}"]
names = st.sampled_from(NAMES)
data = st.binary(max_size=3)
maybe_data = st.none() | data


class StoreMachine(RuleBasedStateMachine):
    def __init__(self, settings):
        super().__init__()
        self.cleanup = ExitStack()
        self.store = self.cleanup.enter_context(open_store(settings))
        self.users = {name: StoredUser(name, ABSENT, None, None) for name in NAMES}
        self.past_revisions = {name: [ABSENT] for name in NAMES}
        self.position, self.unread_changes = (), []
        self.items, self.catalogue, self.writes = {}, 0, 0
        self.values, self.blobs, self.counts = {}, {}, Counter()

    def teardown(self):
        self.cleanup.close()

    def revision(self, name, stale):
        return self.past_revisions[name][-2:][0] if stale else self.users[name].revision

    @rule(batch=st.dictionaries(names, st.tuples(st.booleans(), maybe_data, maybe_data)))
    def write_users(self, batch):
        writes = [
            UserWrite(name, self.revision(name, stale), document, change)
            for name, (stale, document, change) in batch.items()
        ]
        for write, written in zip(writes, self.store.write_users(writes), strict=True):
            name = write.user_id
            assert written == (write.revision == self.users[name].revision)
            if written:
                (revision,) = self.store.revisions([name]).users
                if write.document is None:
                    assert revision == ABSENT
                else:
                    assert revision not in self.past_revisions[name]
                self.past_revisions[name].append(revision)
                self.users[name] = StoredUser(name, revision, write.document, None)
                self.unread_changes += [] if write.change is None else [write.change]
                self.writes += 1

    @rule(name=names, stale=st.booleans(), vector=data)
    def write_vector(self, name, stale, vector):
        revision = self.revision(name, stale)
        self.store.write_vectors([(name, revision, vector)])
        if revision == self.users[name].revision != ABSENT:
            self.users[name] = replace(self.users[name], vector=vector)

    @rule()
    def follow_feed(self):
        page = self.store.read_feed(self.position)
        assert sorted(page.changes) == sorted(self.unread_changes)
        assert page.complete and self.store.read_feed(page.position) == ([], page.position, True)
        self.position, self.unread_changes = page.position, []

    @rule(stale=st.booleans(), documents=st.dictionaries(st.integers(0, 5), data))
    def write_items(self, stale, documents):
        assert self.store.write_items(self.catalogue - stale, documents) != stale
        for code, document in () if stale else documents.items():
            self.items.pop(code, None)
            self.items[code] = document
            self.catalogue += 1

    @rule(name=names, old=maybe_data, stale=st.booleans(), new=data)
    def swap_value(self, name, old, stale, new):
        old = old if stale else self.values.get(name)
        swapped = self.store.swap_value(name, old, new)
        assert swapped == (old == self.values.get(name))
        if swapped:
            self.values[name] = new

    @rule(name=names, blob=maybe_data)
    def write_or_delete_blob(self, name, blob):
        if blob is None:
            self.store.delete_blob(name)
        else:
            self.store.write_blob(name, blob)
        self.blobs[name] = blob

    @rule(counts=st.dictionaries(names, st.integers(-5, 2**40)))
    def add_counts(self, counts):
        self.store.add_counts(counts)
        self.counts.update(counts)

    @invariant()
    def reads_agree(self):
        store, users = self.store, list(self.users.values())
        assert store.read_users(NAMES) == users
        assert store.revisions(NAMES) == (self.catalogue, [user.revision for user in users])
        present = {user for user in users if user.revision != ABSENT}
        assert {user for page in store.scan_users() for user in page} == present
        assert store.read_items(0) == (list(self.items.items()), self.catalogue)
        assert store.write_count() == self.writes + self.catalogue
        assert store.read_counts() == dict(self.counts)
        for name in NAMES:
            assert store.read_value(name) == self.values.get(name)
            assert store.read_blob(name) == self.blobs.get(name)


def test_a_store_behaves_like_dictionaries(store_url):
    check_against_dictionaries(store_url, examples=15)


def test_a_cluster_behaves_like_dictionaries(cluster_url):
    check_against_dictionaries(cluster_url, examples=5)


def check_against_dictionaries(store_url, examples):
    runs = count()

    def on_an_empty_store():
        run = f"run{next(runs)}"
        url = store_url if store_url.startswith("redis:") else f"{store_url}/{run}"
        return StoreMachine(Settings(store=url, redis_prefix=run))

    quick = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
    )
    run_state_machine_as_test(on_an_empty_store, settings=quick)
