from core.history import History, Record
from core.live.live import Live
from core.settings import Settings
from core.store.base import FEED_PAGE
from core.store.ledger import Ledger, adding
from core.store.mirror import Mirror
from core.store.opening import open_store
from core.store.redis import RedisStore


def test_a_mirror_that_falls_behind_between_two_pages_misses_nothing(redis_url):
    settings = Settings(store=redis_url)
    with RedisStore(settings, feed_length=1) as store, open_store(settings) as readers_store:
        writer = Mirror(store)
        ledger = Ledger(writer, settings.types)
        codes = ledger.item_codes([f"item {number}" for number in range(FEED_PAGE + 300)]).tolist()
        first_page, later = codes[:FEED_PAGE], codes[FEED_PAGE:]

        def click(code, ledger=ledger):
            ledger.edit_users({"ada": adding(History.of([Record(code, "click", None, code)]))})
            writer.follow_feed()

        class Slow(Live):
            def apply(self, *changes):
                super().apply(*changes)
                if later:
                    while later:
                        click(later.pop(0))
                    writer.rebase(writer.live.trending)

        keeping_the_feed = Ledger(Mirror(readers_store), settings.types)
        for code in first_page:
            click(code, keeping_the_feed)
        reader = Mirror(readers_store, Slow())
        reader.follow_feed()
    assert reader.live.trending.picks.sum() == len(codes)
