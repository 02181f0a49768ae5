from foldin.core.data.history import History, Record
from foldin.core.live.live import Live
from foldin.core.settings import Settings
from foldin.core.store.base import FEED_PAGE
from foldin.core.store.opening import open_store
from foldin.core.store.redis import RedisStore
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter, adding


def test_a_replica_that_falls_behind_between_two_pages_misses_nothing(redis_url):
    settings = Settings(store=redis_url)
    with RedisStore(settings, feed_length=1) as store, open_store(settings) as readers_store:
        replica = Replica(store)
        writer = StoreWriter(replica, settings.types)
        codes = writer.item_codes([f"item {number}" for number in range(FEED_PAGE + 300)]).tolist()
        first_page, later = codes[:FEED_PAGE], codes[FEED_PAGE:]

        def click(code, writer=writer):
            writer.edit_users({"ada": adding(History.of([Record(code, "click", None, code)]))})
            replica.follow_feed()

        class Slow(Live):
            def apply(self, *changes):
                super().apply(*changes)
                if later:
                    while later:
                        click(later.pop(0))
                    replica.replace_counts(replica.live.trending)

        keeping_the_feed = StoreWriter(Replica(readers_store), settings.types)
        for code in first_page:
            click(code, keeping_the_feed)
        reader = Replica(readers_store, Slow())
        reader.follow_feed()
    assert reader.live.trending.popularity.sum() == len(codes)
