import pytest

from foldin.core.data.history import History, Record
from foldin.core.data.records import DAY, now
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, adding
from foldin.trainer.data.store_source import StoreSource


def test_loading_writes_nothing_and_expiring_is_a_step_of_its_own(store_url):
    settings = Settings(store=store_url, retention="30d")
    with open_store(settings) as store:
        writer = StoreWriter(Replica(store), settings.types)
        (item,) = writer.item_codes(["a"]).tolist()
        clicks = [Record(item, "click", None, time) for time in (now() - 90 * DAY, now())]
        writer.edit_users({"ada": adding(History.of(clicks))})

        def loaded_records():
            (users,) = StoreSource(store, settings).load().partitions.collect()
            return len(users.records)

        with pytest.MonkeyPatch.context() as patch:
            for name in dir(store):
                if (
                    name.startswith(("write_", "swap_", "delete_", "add_"))
                    and name != "write_count"
                ):
                    patch.setattr(store, name, None)
            assert loaded_records() == 2
        StoreSource(store, settings).expire_events()
        assert loaded_records() == 1
