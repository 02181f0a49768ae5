from dataclasses import replace

from foldin.core.data.history import History, Record
from foldin.core.data.records import DAY, NO_TIME, now
from foldin.core.data.user import User
from foldin.core.settings import Settings
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, adding
from foldin.trainer.data.retention import drop_old_events

MONTH = Settings(retention="30d")
OLD = Record(0, "click", None, now() - 31 * DAY, "old")
RECENT = Record(1, "click", None, now() - 29 * DAY, "recent")


def edit(store, user_id, change):
    StoreWriter(Replica(store), MONTH.types).edit_users({user_id: change}, to_feed=False)


def add(store, user_id, *records):
    edit(store, user_id, adding(History.of(records)))


def records_of(store, user_id):
    return list(User.unpack(store.read_users([user_id])[0].document).history)


def test_old_events_go_but_ratings_and_untimed_rows_stay(store):
    untimed, rating = Record(2, "view", None, NO_TIME), Record(3, None, 4.0, now() - 900 * DAY)
    add(store, "ada", untimed, rating, OLD, RECENT)
    position = store.read_feed(()).position
    assert drop_old_events(store, MONTH) == 1
    assert records_of(store, "ada") == [untimed, rating, RECENT]
    assert store.read_feed(()).position == position


def test_nothing_is_written_without_the_setting_or_without_old_events(store):
    add(store, "ada", OLD)
    writes = store.write_count()
    assert drop_old_events(store, Settings()) == 0
    assert drop_old_events(store, Settings(retention="60d")) == 0
    assert store.write_count() == writes


def test_a_user_with_nothing_left_goes_and_one_with_attributes_stays(store):
    add(store, "visitor", OLD)
    add(store, "member", OLD)
    edit(store, "member", lambda user: replace(user, attributes={"age": 36}))
    assert drop_old_events(store, MONTH) == 2
    assert [user.user_id for page in store.scan_users() for user in page] == ["member"]


def test_a_write_made_meanwhile_is_kept_and_nothing_is_counted_twice(store, monkeypatch):
    add(store, "ada", OLD)

    def overtaken(writes):
        monkeypatch.undo()
        add(store, "ada", RECENT)
        return store.write_users(writes)

    monkeypatch.setattr(store, "write_users", overtaken)
    assert drop_old_events(store, MONTH) == 1
    assert records_of(store, "ada") == [RECENT]
